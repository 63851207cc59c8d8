package node

import "golang.org/x/sys/unix"

// On Linux, CLOCK_MONOTONIC stops while the machine is suspended.
const leaseClock = unix.CLOCK_BOOTTIME
