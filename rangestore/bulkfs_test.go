package rangestore

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
)

func TestATableThatBypassesTheCacheIsWrittenWhole(t *testing.T) {
	for _, size := range []int{1, pageBytes, bulkWriteBytes - 1, bulkWriteBytes, 2*bulkWriteBytes + 1} {
		path, want := filepath.Join(t.TempDir(), "1.sst"), make([]byte, size)
		_, _ = rand.NewChaCha8([32]byte{}).Read(want) // it cannot fail
		file, err := bulkFS{vfs.Default, new(atomic.Uint64)}.Create(path, seldomRead)
		if err != nil {
			t.Fatal(err)
		}
		for part := range slices.Chunk(want, 100_003) {
			if _, err := file.Write(part); err != nil {
				t.Fatal(err)
			}
		}
		if err := file.Close(); err != nil {
			t.Fatal(err)
		}
		if got, err := os.ReadFile(path); !bytes.Equal(got, want) {
			t.Errorf("of %d bytes, %d came back: %v", size, len(got), err)
		}
	}
}
