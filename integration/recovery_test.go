package integration

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/rangekv/rangekv/integration/cluster"
	"github.com/rangekv/rangekv/kv"
)

// filesOf returns the bytes of every file under a directory.
func filesOf(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		files[path] = string(content)
		return err
	}))
	return files
}

// contentsOf returns a keyspace's keys, values and deadlines.
func (f *fixture) contentsOf(keyspace string) string {
	f.t.Helper()
	return gjson.Get(f.run("export", "--keyspace", keyspace), "..#.[key,value,expires]").Raw
}

// wantExit restarts a node, which must stop by itself and say why.
func (f *fixture) wantExit(node *cluster.Node, why string) {
	f.t.Helper()
	_ = node.Restart(f.ctx) // it may get as far as answering a health check, or not
	f.await("the node to exit", func() bool { return !node.Running() })
	if log := f.log(node); node.Err() == nil || !strings.Contains(log, why) {
		f.t.Fatalf("the node exited with %v, want %q:\n%s", node.Err(), why, log)
	}
}

func TestOneNodeOfThreeIsEnoughToRecoverAndTheOthersCannotComeBack(t *testing.T) {
	t.Parallel()
	f, salvaged := startCluster(t), filepath.Join(t.TempDir(), "salvaged")
	f.split("m")
	f.run("keyspace", "create", "users", "--scheme", "hash", "--buckets", "4")
	f.run("index", "create", "mail", "--keyspace", "users", "--field", "mail", "--unique")
	for i := range 20 {
		f.put(numbered("key", i), "value")
		_, err := f.client.Keyspace("users").Put(f.ctx, numbered("user", i), fmt.Appendf(nil, `{"mail":"m%d"}`, i))
		must(t, err)
	}
	f.run("del", "--prefix", "key00")
	f.run("put", "session", "brief", "--ttl", "1h")
	f.run("stripe", "visits", "4")
	for range 10 {
		_, err := f.client.Incr(f.ctx, "visits", 1)
		must(t, err)
	}
	last, err := f.client.Put(f.ctx, "zebra", []byte("last"))
	must(t, err)
	f.check() // which takes every replica's word
	want, old := f.contentsOf("default")+f.contentsOf("users"), f.survey().Catalog.Cluster

	survivor, lost := f.Nodes[0], f.Nodes[1]
	f.wantFailure(2, "is in use", "recover", survivor.Dir)
	for _, node := range f.Nodes {
		node.Kill()
	}
	before := filesOf(t, survivor.Dir)
	if report := f.run("recover", survivor.Dir, "--to", salvaged); !strings.Contains(report, "writes after") || !strings.Contains(report, "dry run") {
		t.Errorf("the dry run said:\n%s", report)
	}
	f.wantFailure(2, "no such file", "backup", "verify", salvaged)
	f.wantFailure(2, "are both node", "recover", survivor.Dir, f.copyOf(survivor.Dir))
	for range 2 {
		f.run("recover", survivor.Dir, "--to", salvaged, "--yes")
	}
	after := filesOf(t, survivor.Dir)
	if delete(after, filepath.Join(survivor.Dir, "RETIRED")); !maps.Equal(before, after) {
		t.Error("the survivor's directory has changed")
	}
	f.wantExit(survivor, "is retired")

	lostDir := lost.Dir
	for _, node := range f.Nodes {
		node.Dir += "-new"
		must(t, node.Restart(f.ctx))
	}
	f.found()
	f.run("restore", salvaged)
	if got := f.contentsOf("default") + f.contentsOf("users"); got != want || !strings.Contains(got, `["visits","10"]`) {
		t.Errorf("the new cluster has\n%s\nand the old one had\n%s", got, want)
	}
	if item, err := f.client.Get(f.ctx, "key010"); err != nil || item.Revision <= last {
		t.Errorf("got %+v and %v, want a revision after %d", item, err, last)
	}
	if found := f.run("index", "query", "mail", "m7", "--keyspace", "users"); !strings.Contains(found, "user007") {
		t.Errorf("the index found %q", found)
	}
	if replaces := f.survey().Catalog.Settings.Replaces; replaces != old {
		t.Errorf("the new cluster replaces %q, want %q", replaces, old)
	}
	f.check()

	lost.Kill()
	lost.Dir = lostDir
	f.wantExit(lost, "another has taken over")
	f.wantExit(lost, "is retired")
	f.put("zebra", "newer")
}

func (f *fixture) copyOf(dir string) string {
	f.t.Helper()
	copied := filepath.Join(f.t.TempDir(), "copy")
	must(f.t, os.CopyFS(copied, os.DirFS(dir)))
	return copied
}

// settleOn moves the range of a key onto some nodes.
func (f *fixture) settleOn(key string, nodes ...kv.NodeID) {
	f.t.Helper()
	for _, to := range nodes {
		route := f.locate(kv.DefaultKeyspace, key)
		if voters := route.Voters(); !slices.Contains(voters, to) {
			from := voters[slices.IndexFunc(voters, func(id kv.NodeID) bool { return !slices.Contains(nodes, id) })]
			f.run("move", fmt.Sprint(route.ID), "--from", fmt.Sprint(from), "--to", fmt.Sprint(to))
		}
	}
}

func TestTwoNodesOfFiveSayWhatMayBeMissingAndABackupFillsWhatIsLost(t *testing.T) {
	t.Parallel()
	f, backups := startClusterOf(t, 5, "rebalance.paused=true"), filepath.Join(t.TempDir(), "backups")
	f.run("index", "create", "mail", "--field", "mail", "--unique")
	f.split("g", "n")
	f.settleOn("apple", 1, 2, 3)
	f.settleOn("grape", 2, 3, 4)
	f.settleOn("pear", 3, 4, 5)
	first, second := f.nodeWithID(1), f.nodeWithID(2)
	f.await("the moved replicas to be deleted", func() bool {
		listed := 0
		for _, r := range f.survey().Ranges {
			listed += len(slices.DeleteFunc(r.Nodes(), func(id kv.NodeID) bool { return id > 2 }))
		}
		return f.metric("rangekv_replicas", first, second) == float64(listed)
	})
	for _, key := range []string{"apple", "banana", "grape", "lemon"} {
		f.put(key, "old")
	}
	f.put("pear", `{"mail":"a"}`)
	f.check()
	second.Kill()
	must(t, f.client.Delete(f.ctx, "lemon"))
	f.put("grape", "backed up")
	f.run("backup", backups)
	must(t, f.client.Delete(f.ctx, "banana"))
	f.put("grape", "new")
	f.put("pear", "new")
	f.put("apple", `{"mail":"a"}`)
	for _, node := range f.Nodes {
		node.Kill()
	}

	report := f.run("recover", second.Dir, first.Dir, "--all", "--json")
	if got, want := gjson.Get(report, `[absent_nodes,spans.#(keyspace=="default")#.[start,end,fate,node]]`).Raw,
		`[[3,4,5],[["","g","complete",1],["g","n","behind",2],["n","","lost"]]]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	f.wantFailure(2, "no backup to fill", "recover", first.Dir, "--to", t.TempDir(), "--fill", "--yes")
	f.run("recover", first.Dir, second.Dir, "--to", backups, "--yes")
	f.run("recover", first.Dir, second.Dir, "--to", backups, "--fill", "--yes")
	if listed := f.run("backup", "verify", backups); strings.Count(listed, "(salvaged)") != 2 {
		t.Errorf("the backups are listed as\n%s", listed)
	}

	target := startNodes(t, 1)
	target.found("--replicas", "1")
	target.run("restore", backups, "--backup", "2")
	if got, want := target.contentsOf("default"), `[["apple","{\"mail\":\"a\"}"],["grape","old"],["lemon","old"]]`; got != want {
		t.Errorf("the survivors gave %s, want %s", got, want)
	}
	if notes := target.run("restore", backups, "--yes", "--json"); !strings.Contains(notes, "the index mail of default is left out") {
		t.Errorf("two keys have one value in a unique index, and the restore said %s", notes)
	}
	if got, want := target.contentsOf("default"), `[["apple","{\"mail\":\"a\"}"],["grape","backed up"],["pear","{\"mail\":\"a\"}"]]`; got != want {
		t.Errorf("with the backup they gave %s, want %s", got, want)
	}
	target.Nodes[0].Kill()
	f.wantFailure(2, "give the directories of one", "recover", first.Dir, target.Nodes[0].Dir)
}
