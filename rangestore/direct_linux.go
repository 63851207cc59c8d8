package rangestore

import (
	"errors"

	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sys/unix"
)

// bypassCache says whether writes, which must then be of whole pages, go straight to the
// device. That halves what they cost the processor. A filesystem that cannot is only slower.
func bypassCache(file vfs.File, bypass bool) {
	flags := 0
	if bypass {
		flags = unix.O_DIRECT
	}
	if file.Fd() != vfs.InvalidFd {
		_, _ = unix.FcntlInt(file.Fd(), unix.F_SETFL, flags)
	}
}

// writeAndSync does both in one system call. Between two, a busy node's goroutine waits
// its turn to run. If it has not done them, and has no error, they must be done apart.
func writeAndSync(file vfs.File, data []byte, offset int64) (done bool, err error) {
	if file.Fd() == vfs.InvalidFd {
		return false, nil
	}
	n, err := unix.Pwritev2(int(file.Fd()), [][]byte{data}, offset, unix.RWF_DSYNC)
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, unix.EINTR) {
		return false, nil
	}
	return n == len(data), err
}
