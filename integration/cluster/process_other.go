//go:build !linux

package cluster

import "syscall"

// dieWithParent does nothing, since only Linux offers it.
func dieWithParent(*syscall.SysProcAttr) {}
