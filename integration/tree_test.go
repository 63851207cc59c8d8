package integration

import (
	"bytes"
	"flag"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rangekv/rangekv/client"
)

var full = flag.Bool("full", false, "load all of GOROOT/src, not one subtree")

// tree is the regular files under a directory.
type tree struct {
	fs.FS
	// paths are in key order.
	paths []string
	bytes int64
}

func goSource(t *testing.T, subtree string) tree {
	t.Helper()
	root, err := exec.CommandContext(t.Context(), "go", "env", "GOROOT").Output()
	must(t, err)
	files := tree{FS: os.DirFS(filepath.Join(strings.TrimSpace(string(root)), "src"))}
	must(t, fs.WalkDir(files, subtree, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			files.paths, files.bytes = append(files.paths, path), files.bytes+info.Size()
		}
		return err
	}))
	slices.Sort(files.paths)
	return files
}

func TestASourceTreeSurvivesSplitsAndAKill(t *testing.T) {
	subtree, maxBytes := ".", "4MiB"
	if !*full {
		t.Parallel()
		subtree, maxBytes = "net", "128KiB"
	}
	files := goSource(t, subtree)
	f := startCluster(t, "range.max_bytes="+maxBytes)
	ranges := func() int { return len(f.survey().Ranges) - 1 } // without the system range

	// Each third of the files is under way when its fault strikes, however fast the machine.
	var stored atomic.Int64
	during := func(paths []string, fault func()) {
		half, loaded := stored.Load()+int64(len(paths)/2), make(chan error, 1)
		go func() { loaded <- files.store(f, paths, &stored) }()
		for stored.Load() < half && len(loaded) == 0 {
			time.Sleep(100 * time.Microsecond)
		}
		fault()
		must(t, <-loaded)
	}
	third, started := len(files.paths)/3, time.Now()
	during(files.paths[:third], func() {})
	f.await("a split by size", func() bool { return ranges() > 1 })
	victim := f.leaderOf(files.paths[third])
	during(files.paths[third:2*third], victim.Kill)
	during(files.paths[2*third:], func() { f.restart(victim) })
	loadTime, rangesAtEnd := time.Since(started), ranges()

	started = time.Now()
	files.wantScan(f, files.paths)
	backwards := slices.Clone(files.paths)
	slices.Reverse(backwards)
	files.wantScan(f, backwards, client.Reverse())
	scanTime := time.Since(started)

	f.await("every range to be within range.max_bytes", func() bool {
		survey := f.survey()
		var keys int64
		for _, r := range survey.Ranges[1:] {
			if keys += r.Keys; r.Keys > 1 && r.Bytes > survey.Catalog.Settings.RangeMaxBytes {
				return false
			}
		}
		return keys == int64(len(files.paths))
	})
	f.check()
	t.Logf("%d files, %d bytes: loaded in %.1f s into %d ranges (%d once settled), and scanned both ways in %.1f s",
		len(files.paths), files.bytes, loadTime.Seconds(), rangesAtEnd, ranges(), scanTime.Seconds())
}

func (files tree) store(f *fixture, paths []string, stored *atomic.Int64) error {
	group, ctx := errgroup.WithContext(f.ctx)
	group.SetLimit(16)
	for _, path := range paths {
		group.Go(func() error {
			content, err := fs.ReadFile(files, path)
			if err == nil {
				_, err = f.client.Put(ctx, path, content)
			}
			stored.Add(1)
			return err
		})
	}
	return group.Wait()
}

func (files tree) wantScan(f *fixture, paths []string, options ...client.ReadOption) {
	f.t.Helper()
	for item, err := range f.client.Scan(f.ctx, client.Span{}, options...) {
		must(f.t, err)
		if len(paths) == 0 || item.Key != paths[0] {
			f.t.Fatalf("the scan gave %q, want %q", item.Key, paths[:min(len(paths), 1)])
		}
		content, err := fs.ReadFile(files, item.Key)
		must(f.t, err)
		if !bytes.Equal(item.Value, content) {
			f.t.Fatalf("%s differs: it has %d bytes, and the file %d", item.Key, len(item.Value), len(content))
		}
		paths = paths[1:]
	}
	if len(paths) > 0 {
		f.t.Fatalf("the scan ended %d files early, before %s", len(paths), paths[0])
	}
}
