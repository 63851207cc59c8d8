package node_test

import (
	"io/fs"
	"log/slog"
	"maps"
	"math"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rangekv/rangekv/internal/node"
	"github.com/rangekv/rangekv/kv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newConfig(t *testing.T) node.Config {
	return node.Config{Dir: t.TempDir(), Listen: "127.0.0.1:0", HTTP: "127.0.0.1:0", Logger: slog.New(slog.DiscardHandler)}
}

func start(t *testing.T, config node.Config) *node.Node {
	t.Helper()
	n, err := node.Start(config)
	must(t, err)
	t.Cleanup(func() { must(t, n.Stop()) })
	return n
}

// contents returns every path under a directory, with each file's bytes.
func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		var content []byte
		if err == nil && !entry.IsDir() {
			content, err = os.ReadFile(path)
		}
		files[path] = string(content)
		return err
	}))
	return files
}

func wantRefusal(t *testing.T, config node.Config, why string) {
	t.Helper()
	n, err := node.Start(config)
	if err == nil {
		must(t, n.Stop())
	}
	if kv.CodeOf(err) != kv.Invalid || !strings.Contains(err.Error(), why) {
		t.Errorf("got %v, want a refusal with %q", err, why)
	}
}

func TestAMalformedConfigIsRefusedAndChangesNothing(t *testing.T) {
	for why, spoil := range map[string]func(*node.Config){
		"give --dir":                func(c *node.Config) { c.Dir = "" },
		"the weight is -1":          func(c *node.Config) { c.Weight = -1 },
		"the weight is NaN":         func(c *node.Config) { c.Weight = math.NaN() },
		"the weight is +Inf":        func(c *node.Config) { c.Weight = math.Inf(1) },
		"64 MiB":                    func(c *node.Config) { c.Memory = node.MinMemory - 1 },
		`"listen" is not an addr`:   func(c *node.Config) { c.Listen = "listen" },
		`"127.0.0.1:65536" is not`:  func(c *node.Config) { c.HTTP = "127.0.0.1:65536" },
		`"advertised" is not an ad`: func(c *node.Config) { c.Advertise = "advertised" },
		`"peer" is not an address`:  func(c *node.Config) { c.Join = []string{"peer"} },
		"nowhere":                   func(c *node.Config) { c.Locality = "nowhere" },
	} {
		config := newConfig(t)
		dir := config.Dir
		spoil(&config)
		wantRefusal(t, config, why)
		if files := contents(t, dir); len(files) != 1 {
			t.Errorf("the refusal with %q left %d files", why, len(files)-1)
		}
	}
}

func TestOnlyLoopbackIsAllowedWithoutInsecure(t *testing.T) {
	// A node takes its directory before it listens, so with this one it never
	// does, whatever the guard decides.
	file := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(file, nil, 0o600))
	for _, addr := range []string{"0.0.0.0:0", ":0", "[::]:0"} {
		listen, http := newConfig(t), newConfig(t)
		listen.Listen, http.HTTP = addr, addr
		for _, config := range []node.Config{listen, http} {
			config.Dir = file
			wantRefusal(t, config, "give --insecure")
			config.Insecure = true
			wantRefusal(t, config, "is not a directory")
		}
	}
}

func TestADirectoryThatIsNotOursIsRefusedUntouched(t *testing.T) {
	for _, test := range []struct {
		used            bool
		file, text, why string
	}{
		{false, "thesis.txt", "years of work", `is not empty (it has "thesis.txt")`},
		{false, "FORMAT", "another program's", "is of another kind"},
		{true, "FORMAT", "rangekv format 999\n", "has format 999"},
	} {
		config := newConfig(t)
		if test.used {
			must(t, start(t, config).Stop())
		}
		must(t, os.WriteFile(filepath.Join(config.Dir, test.file), []byte(test.text), 0o600))
		before := contents(t, config.Dir)
		wantRefusal(t, config, test.why)
		if !maps.Equal(contents(t, config.Dir), before) {
			t.Errorf("the refusal with %q changed the directory", test.why)
		}
	}
}

func TestADirectoryIsHeldUntilItsNodeStops(t *testing.T) {
	config := newConfig(t)
	first := start(t, config)
	wantRefusal(t, config, "in use by another node")
	must(t, first.Stop())
	start(t, config)
}

func TestAPortInUseLeavesTheDirectoryFree(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	taken, config := listener.Addr().String(), newConfig(t)
	listen, http := config, config
	listen.Listen, http.HTTP = taken, taken
	for _, config := range []node.Config{listen, http} {
		if _, err := node.Start(config); err == nil || !strings.Contains(err.Error(), taken) {
			t.Fatalf("starting on %s gave %v", taken, err)
		}
	}
	start(t, config)
}
