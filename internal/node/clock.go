package node

import (
	"time"

	"golang.org/x/sys/unix"
)

// now reads a monotonic clock that goes on through a suspend, unlike the Go
// runtime's. A leader that slept must wake to find its lease over.
func now() time.Duration {
	var t unix.Timespec
	if err := unix.ClockGettime(leaseClock, &t); err != nil {
		panic(err)
	}
	return time.Duration(t.Nano())
}
