package rangestore

import (
	"bytes"
	"path/filepath"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sys/unix"
)

// The simulator's files have no descriptor, so only a real one takes a write and a sync together.
func TestTheJournalLeavesNothingUnwrittenInARealFile(t *testing.T) {
	const partBytes = 4 * pageBytes
	file, err := vfs.Default.OpenReadWrite(filepath.Join(t.TempDir(), "journal"), vfs.WriteCategoryUnspecified)
	must(t, err)
	j := &journal{files: [2]vfs.File{file}, pages: alignedPages(partBytes)}
	defer func() { must(t, j.close()) }()
	dirtyPages := func() uint64 {
		var stat unix.Cachestat_t
		if err := unix.Cachestat(uint(file.Fd()), &unix.CachestatRange{}, &stat, 0); err != nil {
			t.Skipf("the kernel does not count a file's dirty pages: %v", err)
		}
		return stat.Dirty + stat.Writeback
	}
	_, err = file.WriteAt([]byte("unsynced"), 0)
	must(t, err)
	before := dirtyPages()
	if must(t, file.SyncData()); before == 0 || dirtyPages() != 0 {
		t.Skip("the filesystem does not show what a sync does")
	}

	for _, size := range []int{1, partBytes - recordHeaderBytes, partBytes, 3 * partBytes} {
		must(t, j.write(bytes.Repeat([]byte("x"), size), 0))
		if dirty := dirtyPages(); dirty != 0 {
			t.Errorf("a record of %d bytes left %d pages unwritten", size, dirty)
		}
	}
}
