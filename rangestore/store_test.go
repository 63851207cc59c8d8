package rangestore

import (
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rangekv/rangekv/kv"
)

func testOptions(disk *MemoryDisk) Options {
	return Options{Disk: disk, CacheBytes: 2 << 20, Logger: slog.New(slog.DiscardHandler), Fatal: func(err error) { panic(err) }}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, dir string, disk *MemoryDisk) *Store {
	t.Helper()
	s, err := Open(dir, testOptions(disk))
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

func (s *Store) commit(sync bool, change func(*Batch)) {
	batch := s.NewBatch()
	change(batch)
	batch.Commit(sync)
}

func (s *Store) log(change func(*LogBatch)) {
	batch := s.NewLogBatch()
	change(batch)
	batch.Commit(false)
}

// contents returns every file and directory under dir.
func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	must(t, filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		var data []byte
		if err == nil && !entry.IsDir() {
			data, err = os.ReadFile(name)
		}
		files[name] = string(data)
		return err
	}))
	return files
}

func wantRefusedUntouched(t *testing.T, dir, reason string) {
	t.Helper()
	before := contents(t, dir)
	if _, err := Open(dir, testOptions(nil)); err == nil || !strings.Contains(err.Error(), reason) {
		t.Errorf("got %v, want a refusal that says %q", err, reason)
	}
	if after := contents(t, dir); !maps.Equal(before, after) {
		t.Errorf("the directory changed: it has %q", slices.Sorted(maps.Keys(after)))
	}
}

func TestADirectoryThatIsNotOursIsRefusedUntouched(t *testing.T) {
	for reason, file := range map[string][2]string{
		fmt.Sprint("has format ", FormatVersion+1): {formatFile, fmt.Sprintf(formatText, FormatVersion+1)},
		"of another kind":                          {formatFile, "something else\n"},
		"is not empty":                             {"notes.txt", "precious"},
	} {
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, file[0]), []byte(file[1]), 0o600))
		wantRefusedUntouched(t, dir, reason)
		wantRefusedUntouched(t, filepath.Join(dir, file[0]), "is not a directory")
	}
}

func TestADirectoryInUseIsRefusedUntouched(t *testing.T) {
	dir := t.TempDir()
	first, err := Open(dir, testOptions(nil))
	must(t, err)
	must(t, first.Close())
	// The lock alone stands for the other node, whose engine would change files itself.
	lock, err := claimDirectory(first.files, dir, kv.Spoken)
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, stagingDir, "1-d.sst"), []byte("half a snapshot"), 0o600))
	wantRefusedUntouched(t, dir, "in use")
	must(t, lock.Close())
	open(t, dir, nil)
}

// A node takes a job that shows none for a hung disk.
func TestABatchShowsProgressLongBeforeItCommits(t *testing.T) {
	batch := open(t, "/data", NewMemoryDisk()).NewBatch()
	before := batch.Progress()
	if batch.Get(stored("absent")); batch.Progress() == before {
		t.Error("reading a key was no progress")
	}
	batch.Commit(false)
}
