package rangestore

import (
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rangekv/rangekv/kv"
)

func TestACopyHasTheTablesAndNeverWritesToThem(t *testing.T) {
	dir, key := t.TempDir(), kv.DefaultKeyspace.Key("key")
	putInTable := func(s *Store, value string) {
		s.commit(true, func(b *Batch) { b.Overwrite(key, Version{Revision: 1, Value: []byte(value)}) })
		must(t, s.db.Compact(t.Context(), nil, []byte{0xff}, false))
	}
	original, err := Open(dir, testOptions(nil))
	must(t, err)
	putInTable(original, "old")
	must(t, original.Close())
	must(t, Retire(dir))
	wantRefusedUntouched(t, dir, "is retired")
	before := contents(t, dir)
	if tables, _ := filepath.Glob(filepath.Join(dir, engineDir, "*.sst")); len(tables) == 0 {
		t.Fatal("the store has no table")
	}

	for range 2 {
		s, err := OpenCopy(dir, filepath.Join(t.TempDir(), "scratch"), testOptions(nil))
		must(t, err)
		view := s.Checkpointed()
		if got := string(view.Get(key, 0).Value); got != "old" {
			t.Errorf("the copy has %q", got)
		}
		view.Close()
		if _, err := OpenCopy(dir, t.TempDir(), testOptions(nil)); err == nil || !strings.Contains(err.Error(), "in use") {
			t.Errorf("the original is not locked: %v", err)
		}
		putInTable(s, "new")
		must(t, s.Close())
	}
	if !maps.Equal(before, contents(t, dir)) {
		t.Error("the original has changed")
	}
}
