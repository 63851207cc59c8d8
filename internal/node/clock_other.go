//go:build !linux

package node

import "golang.org/x/sys/unix"

const leaseClock = unix.CLOCK_MONOTONIC
