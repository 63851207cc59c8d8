package rangestore

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/rangekv/rangekv/kv"
)

// FormatVersion is the layout that this code reads and writes.
const FormatVersion = 4

const (
	formatFile  = "FORMAT"
	draftSuffix = ".new"
	formatDraft = formatFile + draftSuffix
	formatText  = "rangekv format %d\n"
	lockFile    = "LOCK"
	engineDir   = "engine"
	stagingDir  = "staging"
	journalFile = "journal.%d"
)

// claimDirectory makes dir ours, or refuses it without changing anything in it.
func claimDirectory(files vfs.FS, dir string, speaks kv.Protocols) (lock io.Closer, err error) {
	formatted, err := checkFormat(files, dir)
	if formatted {
		err = cmp.Or(checkNotRetired(files, dir), checkProtocol(files, dir, speaks))
	}
	if err != nil {
		return nil, err
	}
	if err := files.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	if lock, err = lockDirectory(files, dir); err != nil {
		return nil, err
	}
	if !formatted {
		err = errors.Join(writeLabel(files, dir, formatFile, fmt.Sprintf(formatText, FormatVersion)), syncDirectory(files, files.PathDir(dir)))
	}
	staging := files.PathJoin(dir, stagingDir)
	if err = errors.Join(err, files.RemoveAll(staging), files.MkdirAll(staging, 0o700)); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return lock, nil
}

func lockDirectory(files vfs.FS, dir string) (io.Closer, error) {
	lock, err := files.Lock(files.PathJoin(dir, lockFile))
	if _, unopenable := errors.AsType[*fs.PathError](err); err != nil && !unopenable {
		return nil, kv.Errorf(kv.Invalid, "%s is in use by another node: stop that one, or use another directory", dir)
	}
	return lock, err
}

// checkFormat reports whether dir has this format, as opposed to being new.
func checkFormat(files vfs.FS, dir string) (formatted bool, err error) {
	names, err := files.List(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case errors.Is(err, syscall.ENOTDIR):
		return false, kv.Errorf(kv.Invalid, "%s is not a directory", dir)
	case err != nil:
		return false, err
	}
	slices.Sort(names)
	if !slices.Contains(names, formatFile) {
		for _, name := range names {
			// These are what a new volume has, or a first start that was cut short.
			if name != "lost+found" && name != lockFile && name != formatDraft {
				return false, kv.Errorf(kv.Invalid, "%s is not a rangekv directory, and is not empty (it has %q): "+
					"use an empty or a new --dir", dir, name)
			}
		}
		return false, nil
	}
	version, err := readLabel(files, dir, formatFile, formatText)
	if err != nil {
		return false, err
	}
	if version != FormatVersion {
		return false, kv.Errorf(kv.Invalid, "%s has format %d, and this rangekv reads format %d: "+
			"run the release that wrote it, or a later one", dir, version, FormatVersion)
	}
	return true, nil
}

// readLabel returns the number in a file of one line.
func readLabel(files vfs.FS, dir, name, pattern string) (number uint32, err error) {
	file, err := files.Open(files.PathJoin(dir, name))
	if err != nil {
		return 0, err
	}
	defer file.Close()
	if _, err := fmt.Fscanf(io.LimitReader(file, 64), pattern, &number); err != nil {
		return 0, kv.Errorf(kv.Invalid, "%s is not a rangekv directory: its %s file is of another kind", dir, name)
	}
	return number, nil
}

// writeLabel replaces a small file, in one durable step.
func writeLabel(files vfs.FS, dir, name, text string) error {
	draft := files.PathJoin(dir, name+draftSuffix)
	file, err := files.Create(draft, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	_, err = io.WriteString(file, text)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := files.Rename(draft, files.PathJoin(dir, name)); err != nil {
		return err
	}
	return syncDirectory(files, dir)
}

// SyncDirectory makes the names in a directory of the machine outlast a crash.
func SyncDirectory(dir string) error { return syncDirectory(vfs.Default, dir) }

func syncDirectory(files vfs.FS, dir string) error {
	handle, err := files.OpenDir(dir)
	if err != nil {
		return err
	}
	return errors.Join(handle.Sync(), handle.Close())
}
