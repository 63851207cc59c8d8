package rangestore

import (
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
