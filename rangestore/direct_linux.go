package rangestore

import (
	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sys/unix"
)

// bypassCache has writes of whole pages go straight to the device, which halves
// what a sync costs the processor. A filesystem that cannot is only slower.
func bypassCache(file vfs.File) {
	if file.Fd() != vfs.InvalidFd {
		_, _ = unix.FcntlInt(file.Fd(), unix.F_SETFL, unix.O_DIRECT)
	}
}
