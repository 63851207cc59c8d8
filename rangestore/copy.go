package rangestore

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/rangekv/rangekv/kv"
)

// OpenCopy opens a store that begins as the one in dir is, retired or not, and
// writes only to the new directory scratch. It keeps nodes out of dir until it is closed.
func OpenCopy(dir, scratch string, options Options) (*Store, error) {
	formatted, err := checkFormat(vfs.Default, dir)
	if err == nil && !formatted {
		err = kv.Errorf(kv.Invalid, "%s is not the directory of a node: it is missing or empty", dir)
	}
	if err = cmp.Or(err, checkProtocol(vfs.Default, dir, kv.Spoken)); err != nil {
		return nil, err
	}
	lock, err := lockDirectory(vfs.Default, dir)
	if errors.Is(err, syscall.EROFS) {
		lock, err = io.NopCloser(nil), nil // as a failing disk is often mounted
	}
	if err != nil {
		return nil, err
	}
	var s *Store
	if err = mirror(dir, scratch); err == nil {
		s, err = Open(scratch, options)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s cannot be read: %w", dir, err), lock.Close())
	}
	s.lock = bothLocks{s.lock, lock}
	return s, nil
}

type bothLocks [2]io.Closer

func (l bothLocks) Close() error { return errors.Join(l[0].Close(), l[1].Close()) }

// mirror copies a store's files, but only links to its tables, which are never modified.
func mirror(dir, scratch string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(filepath.Join(dir, engineDir))
	if err = cmp.Or(err, os.MkdirAll(filepath.Join(scratch, engineDir), 0o700)); err != nil {
		return err
	}
	names := []string{formatFile, fmt.Sprintf(journalFile, 0), fmt.Sprintf(journalFile, 1)}
	for _, entry := range entries {
		names = append(names, filepath.Join(engineDir, entry.Name()))
	}
	for _, name := range names {
		if from, to := filepath.Join(dir, name), filepath.Join(scratch, name); filepath.Ext(name) == ".sst" {
			err = os.Symlink(from, to)
		} else {
			err = vfs.Copy(vfs.Default, from, to)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
