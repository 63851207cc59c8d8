package integration

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rangekv/rangekv/client"
	"github.com/rangekv/rangekv/integration/cluster"
	"github.com/rangekv/rangekv/rangestore"
)

// noise cannot be compressed, so it takes its own size on disk, and can be found there.
func noise(size int) []byte {
	value := make([]byte, size)
	rand.Read(value)
	return value
}

// wantStopped waits for a node to fail, with a reason and the remedy.
func (f *fixture) wantStopped(node *cluster.Node, reason string) {
	f.t.Helper()
	err, log := node.Wait(f.ctx), f.log(node)
	if err == nil || !strings.Contains(log, reason) || !strings.Contains(log, rangestore.Remedy) || strings.Contains(log, "panic") {
		f.t.Fatalf("the node ended with %v, want %q and the remedy:\n%s", err, reason, log)
	}
	must(f.t, os.Truncate(node.Dir+".log", 0)) // the fixture takes any error there for a failure
}

// corrupt changes a value wherever a node's tables have it.
func (f *fixture) corrupt(node *cluster.Node, value []byte) {
	f.t.Helper()
	part, found := value[len(value)/2:][:16], false
	must(f.t, filepath.WalkDir(node.Dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".sst" {
			return err
		}
		table, err := os.ReadFile(path)
		found = found || bytes.Contains(table, part)
		return errors.Join(err, os.WriteFile(path, bytes.ReplaceAll(table, part, noise(len(part))), 0o644))
	}))
	if !found {
		f.t.Fatal("no table has the value")
	}
}

func TestACorruptTableIsNeverServed(t *testing.T) {
	t.Parallel()
	f := startCluster(t, "rebalance.paused=true")
	victim, value := f.except(f.oracle())[0], noise(16<<10)
	id, userRange := f.idOf(victim), f.survey().Ranges[1].ID
	f.lead("key", victim)
	f.put("key", string(value))
	must(t, victim.Terminate(f.ctx))
	f.restart(victim) // which turns its write-ahead log into a table
	must(t, victim.Terminate(f.ctx))
	f.corrupt(victim, value)

	_ = victim.Restart(f.ctx) // it may meet the table as it starts
	f.await("the node to read the table", func() bool {
		ctx, cancel := context.WithTimeout(f.ctx, time.Second)
		defer cancel()
		_ = f.admin.Lead(ctx, userRange, id) // it may have stopped
		f.wantValue(f.client, "key", string(value))
		return !victim.Running()
	})
	f.wantStopped(victim, "checksum")

	f.wipe(victim)
	f.await("it to join as a new node", func() bool { return f.idOf(victim) != id })
	f.awaitReplicasOn(victim)
	f.lead("key", victim)
	f.wantValue(f.client, "key", string(value))
}

func TestAnOldCopyOfADirectoryIsRefused(t *testing.T) {
	t.Parallel()
	f := startCluster(t)
	victim, backup := f.except(f.oracle())[0], filepath.Join(t.TempDir(), "backup")
	f.put("key", "old")
	must(t, victim.Terminate(f.ctx))
	must(t, os.CopyFS(backup, os.DirFS(victim.Dir)))
	f.restart(victim)
	f.lead("key", victim)
	// Long enough for several heartbeats to tell the others of its later state.
	writes := f.startLoad(1, gently, func(int) error {
		_, err := f.client.Put(f.ctx, "key", []byte("new"))
		return err
	})
	writes.advance(150)
	writes.stop()

	victim.Kill()
	must(t, os.RemoveAll(victim.Dir))
	must(t, os.Rename(backup, victim.Dir))
	for range 2 {
		_ = victim.Restart(f.ctx) // it may stop before it is seen to be up
		f.wantStopped(victim, "old copy")
		f.wantValue(f.client, "key", "new")
	}
	f.put("key", "newer")
}

// untilError repeats a request until it gives the wanted error. It may succeed
// or meet a full disk meanwhile, since compactions make the room come and go.
func (f *fixture) untilError(want error, request func() error) {
	f.t.Helper()
	f.await("the room on the disk to change", func() bool {
		err := request()
		if !errors.Is(err, client.ErrDiskFull) {
			must(f.t, err)
		}
		return errors.Is(err, want)
	})
}

// fillDisk returns a lone node that has refused a put, and the keys that it took.
func fillDisk(t *testing.T) (f *fixture, keys []string, value []byte) {
	t.Helper()
	f, value = startFlagged(t, 1, "--memory", "64MiB", "--max-disk", "128MiB"), noise(256<<10)
	f.untilError(client.ErrDiskFull, func() error {
		key := numbered("key", len(keys))
		_, err := f.client.Put(f.ctx, key, value)
		if err == nil {
			keys = append(keys, key)
		}
		return err
	})
	return f, keys, value
}

// request sends a node an HTTP request. The caller closes the body.
func (f *fixture) request(node *cluster.Node, method, path string, body []byte) *http.Response {
	f.t.Helper()
	request, err := http.NewRequestWithContext(f.ctx, method, "http://"+node.HTTPAddr+path, bytes.NewReader(body))
	must(f.t, err)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	must(f.t, err)
	return response
}

func TestANearlyFullNodeRefusesPutsButReadsDeletesAndRestarts(t *testing.T) {
	t.Parallel()
	f, keys, value := fillDisk(t)
	node, puts := f.Nodes[0], 0
	f.await("HTTP to refuse a put", func() bool {
		puts++
		response := f.request(node, http.MethodPut, numbered("/v1/kv/default/more", puts), value)
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK && response.StatusCode != http.StatusInsufficientStorage {
			t.Fatalf("a put got %s", response.Status)
		}
		return response.StatusCode == http.StatusInsufficientStorage
	})
	for _, key := range keys[:2] {
		f.wantValue(f.client, key, string(value))
		f.untilError(nil, func() error { return f.client.Delete(f.ctx, key) })
		f.restart(node)
	}

	f.reflag(node, "--max-disk", "1GiB")
	f.put("key", "value")
	f.wantValue(f.client, keys[len(keys)-1], string(value))
}
