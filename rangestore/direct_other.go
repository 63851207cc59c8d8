//go:build !linux

package rangestore

import "github.com/cockroachdb/pebble/v2/vfs"

func bypassCache(vfs.File, bool) {}

func writeAndSync(vfs.File, []byte, int64) (done bool, err error) { return false, nil }
