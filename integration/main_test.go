package integration

import (
	"context"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/rangekv/rangekv/integration/cluster"
)

var binaryDir string

func TestMain(m *testing.M) {
	var err error
	if binaryDir, err = os.MkdirTemp("", "rangekv-integration"); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(binaryDir)
	m.Run()
}

var buildOnce = sync.OnceValues(func() (string, error) {
	// 'go test' reuses a result until a file that the test itself looked at
	// changes, and it cannot see what the compiler reads.
	err := filepath.WalkDir("..", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && path != ".." && entry.IsDir() && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	return cluster.Build(context.Background(), binaryDir)
})

// binary returns the path of rangekv, built from this tree.
func binary(t *testing.T) string {
	t.Helper()
	path, err := buildOnce()
	must(t, err)
	return path
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
