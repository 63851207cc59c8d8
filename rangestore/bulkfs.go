package rangestore

import (
	"bufio"
	"errors"
	"strings"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// bulkWriteBytes is how much of a table goes in one write. Pebble's own 4 KiB
// costs several times as much in the kernel.
const bulkWriteBytes = 256 << 10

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
	return bulkFile{File: file, progress: fs.progress, gathered: bufio.NewWriterSize(file, bulkWriteBytes)}, nil
}

func (fs bulkFS) Unwrap() vfs.FS { return fs.FS }

type bulkFile struct {
	vfs.File
	gathered *bufio.Writer
	progress *atomic.Uint64
}

func (f bulkFile) Write(p []byte) (int, error) { return f.gathered.Write(p) }
func (f bulkFile) Sync() error                 { return errors.Join(f.gathered.Flush(), f.File.Sync()) }
func (f bulkFile) SyncData() error             { return errors.Join(f.gathered.Flush(), f.File.SyncData()) }
func (f bulkFile) Close() error                { return errors.Join(f.gathered.Flush(), f.File.Close()) }

// SyncTo only paces writing back, so it leaves the gathered bytes, and vouches for nothing.
func (f bulkFile) SyncTo(length int64) (fullSync bool, err error) {
	_, err = f.File.SyncTo(length - int64(f.gathered.Buffered()))
	f.progress.Add(1)
	return false, err
}
