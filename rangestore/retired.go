package rangestore

import (
	"errors"
	"io/fs"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/rangekv/rangekv/kv"
)

const (
	retiredFile = "RETIRED"
	retiredText = "This directory's cluster has been given up for a new one. No node starts on it while this file is here.\n"
)

// Retire keeps every node from starting on a directory again, and removes nothing from it.
func Retire(dir string) error {
	if err := writeLabel(vfs.Default, dir, retiredFile, retiredText); !errors.Is(err, syscall.EROFS) {
		return err
	}
	return nil // no node can start on it as it is
}

func checkNotRetired(files vfs.FS, dir string) error {
	_, err := files.Stat(files.PathJoin(dir, retiredFile))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	}
	return kv.Errorf(kv.Invalid, "%s is retired, since its cluster has been given up for a new one: "+
		"move it away, and start the node with an empty --dir", dir)
}
