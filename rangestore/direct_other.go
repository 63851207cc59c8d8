//go:build !linux

package rangestore

import "github.com/cockroachdb/pebble/v2/vfs"

func bypassCache(vfs.File, bool) {}
