package rangestore

import (
	"errors"
	"strings"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// bulkWriteBytes is how much of a table goes in one write. Pebble's own 4 KiB
// costs several times as much in the kernel.
const bulkWriteBytes = 256 << 10

// seldomRead marks a table that is not worth a place in the kernel's cache.
const seldomRead vfs.DiskWriteCategory = "seldom-read"

// bulkFS gathers the writes to tables, and counts those that the disk has taken.
type bulkFS struct {
	vfs.FS
	progress *atomic.Uint64
}

func (fs bulkFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := fs.FS.Create(name, category)
	if err != nil || !strings.HasSuffix(name, ".sst") {
		return file, err
	}
	if category == seldomRead {
		bypassCache(file, true)
	}
	return &bulkFile{File: file, progress: fs.progress, gathered: alignedPages(bulkWriteBytes)[:0:bulkWriteBytes]}, nil
}

func (fs bulkFS) Unwrap() vfs.FS { return fs.FS }

type bulkFile struct {
	vfs.File
	gathered []byte
	progress *atomic.Uint64
}

func (f *bulkFile) Write(p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		part := p[n:min(len(p), n+cap(f.gathered)-len(f.gathered))]
		if f.gathered, n = append(f.gathered, part...), n+len(part); len(f.gathered) == cap(f.gathered) {
			err = f.flush()
		}
	}
	return n, err
}

func (f *bulkFile) flush() (err error) {
	if len(f.gathered)%pageBytes != 0 {
		bypassCache(f.File, false)
	}
	if len(f.gathered) > 0 {
		_, err = f.File.Write(f.gathered)
	}
	f.gathered = f.gathered[:0]
	return err
}

func (f *bulkFile) Sync() error     { return errors.Join(f.flush(), f.File.Sync()) }
func (f *bulkFile) SyncData() error { return errors.Join(f.flush(), f.File.SyncData()) }
func (f *bulkFile) Close() error    { return errors.Join(f.flush(), f.File.Close()) }

// SyncTo only paces writing back, so it leaves the gathered bytes, and vouches for nothing.
func (f *bulkFile) SyncTo(length int64) (fullSync bool, err error) {
	_, err = f.File.SyncTo(length - int64(len(f.gathered)))
	f.progress.Add(1)
	return false, err
}
