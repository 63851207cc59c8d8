package integration

import (
	"archive/zip"
	"bytes"
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rangekv/rangekv/internal/access"
	"github.com/rangekv/rangekv/internal/backup"
	"github.com/rangekv/rangekv/kv"
)

var rewrite = flag.Bool("rewrite", false, "write the kept data directory and backups again, with this code")

// What an earlier build wrote. The directory is zipped, since its journal is mostly zeros.
const (
	keptDir      = "testdata/formats"
	keptData     = keptDir + "/data.zip"
	keptBackups  = keptDir + "/backups"
	keptContents = keptDir + "/contents.txt"
)

// keptFlags are those of the one node. The least memory gives the smallest journal.
var keptFlags = []string{"--memory", "64MiB", "--locality", "zone=a"}

func TestWhatAnEarlierBuildWroteIsReadWhole(t *testing.T) {
	if *rewrite {
		writeKept(t)
	} else {
		t.Parallel()
	}
	t.Run("the data directory", func(t *testing.T) {
		f := startNodes(t, 1)
		node := f.Nodes[0]
		node.Kill()
		archive, err := zip.OpenReader(keptData)
		must(t, err)
		must(t, errors.Join(os.RemoveAll(node.Dir), os.CopyFS(node.Dir, archive), archive.Close()))
		f.reflag(node, keptFlags...)
		f.found("--replicas", "1")
		f.wantKeptContents()
	})
	t.Run("the backups", func(t *testing.T) {
		f := startFlagged(t, 1, keptFlags...)
		if kinds := f.run("backup", "verify", keptBackups); !strings.Contains(kinds, backup.Full) || !strings.Contains(kinds, backup.Incremental) {
			t.Errorf("want both kinds of backup, and got\n%s", kinds)
		}
		f.run("restore", keptBackups)
		f.wantKeptContents()
	})
}

// wantKeptContents compares the cluster with what was kept, less the keys that have expired since.
func (f *fixture) wantKeptContents() {
	f.t.Helper()
	kept, err := os.ReadFile(keptContents)
	must(f.t, err)
	now := time.Now()
	expired := func(line string) bool {
		_, text, _ := strings.Cut(line, " expires=")
		deadline, err := strconv.ParseInt(text, 10, 64)
		return err == nil && time.Unix(0, deadline).Before(now.Add(keptBriefly))
	}
	var got []string
	f.await("keys to expire", func() bool {
		got = f.contents()
		return !slices.ContainsFunc(got, expired)
	})
	want := slices.DeleteFunc(strings.Split(strings.TrimSpace(string(kept)), "\n"), expired)
	if !slices.Equal(got, want) {
		f.t.Errorf("the cluster holds\n%s\nwhich is not what %s has", strings.Join(got, "\n"), keptContents)
	}
	f.check()
}

// contents returns a line for each thing that users have stored or chosen.
func (f *fixture) contents() (lines []string) {
	f.t.Helper()
	add := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	caller, survey := f.admin.Session.In(f.ctx), f.survey()
	at, err := caller.Now()
	must(f.t, err)
	add("history %v", survey.Catalog.Settings.History)
	keyspaces := slices.DeleteFunc(slices.Clone(survey.Catalog.Keyspaces), func(k kv.Keyspace) bool { return k.Hidden() })
	slices.SortFunc(keyspaces, func(a, b kv.Keyspace) int { return cmp.Compare(a.Name, b.Name) })
	for _, k := range keyspaces {
		add("keyspace %s %s buckets=%d separator=%q max_fanout=%d history=%v", k.Name, k.Scheme, k.Buckets, k.Separator, k.MaxFanout, k.History)
		for _, p := range k.Placements {
			add("  placement %q on=%s", p.Prefix, p.On)
		}
		for _, r := range survey.Ranges {
			if r.Keyspace == k.Name && r.Manual {
				add("  boundary %q", kv.UserKey(r.Span.Start))
			}
		}
		for _, x := range k.Indexes {
			var keys []string
			for page, err := range caller.Query(access.Query{Keyspace: k.Name, Index: x.Name, Terms: []kv.Sieve{{}}}) {
				must(f.t, err)
				for row := range page.Rows.All() {
					keys = append(keys, row.Key)
				}
			}
			add("  index %s field=%s local=%v unique=%v %s %q", x.Name, x.Field, x.Local, x.Unique, x.State, keys)
		}
		for row, err := range caller.Rows(&k, at) {
			must(f.t, err)
			line := fmt.Sprintf("  key %q %q", row.Key, row.Value)
			if row.Stripes != 0 {
				line += fmt.Sprint(" stripes=", row.Stripes)
			}
			if row.Expires != 0 {
				line += fmt.Sprint(" expires=", row.Expires)
			}
			lines = append(lines, line)
		}
	}
	return lines
}

// keptBriefly is the TTL of a key that is to expire once it has been kept.
const keptBriefly = 10 * time.Second

// writeKept leaves the first half of the data in the engine's tables, and then kills the node, so that its journal has more.
func writeKept(t *testing.T) {
	must(t, os.RemoveAll(keptDir))
	f := startFlagged(t, 1, keptFlags...)
	node := f.Nodes[0]
	run := func(commands string) {
		for command := range strings.Lines(strings.TrimSpace(commands)) {
			f.run(strings.Fields(command)...)
		}
	}
	f.put("\x00\xff binary", "\xff\x00\n")
	f.put("empty", "")
	run(`
		config history 1h
		keyspace create people --scheme hash --buckets 3 --separator / --history 2h
		keyspace create events --scheme ring --max-fanout 4
		keyspace create reused
		keyspace create dropped
		split g p
		place placed/ --on zone=a
		index create by-email --keyspace people --field contact.email --unique
		index create by-city --keyspace people --field city
		index create by-age --keyspace people --field age --local
		put --keyspace people acme/ada {"age":36,"city":"London","contact":{"email":"ada@example.com"}}
		put --keyspace people acme/bo {"age":7,"city":"Oslo"}
		put --keyspace people zeta/cy {"age":20,"city":"London","contact":{"email":"cy@example.com"}}
		put --keyspace events 0001 started
		put --keyspace events 0002 stopped
		put --keyspace reused old 1
		put --keyspace dropped old 1
		put changed before
		put deleted soon
		put erased/1 soon
		put erased/2 soon
		put lasting ten-years --ttl 87600h
		put placed/1 here
		incr visits 5
		stripe visits 4
		backup ` + keptBackups)
	must(t, node.Terminate(f.ctx))
	f.restart(node)
	run(`
		keyspace drop dropped --yes
		keyspace drop reused --yes
		keyspace create reused --scheme hash --buckets 2
		put --keyspace reused new 2
		put --keyspace people acme/bo {"age":8,"city":"Bergen"}
		put changed after
		del deleted
		del --prefix erased/`)
	for range 6 {
		must(t, f.client.Add(f.ctx, "visits", 1))
	}
	run("put brief expired --ttl " + keptBriefly.String() + "\nbackup " + keptBackups)
	contents := strings.Join(f.contents(), "\n") + "\n"
	node.Kill()

	var archive bytes.Buffer
	zipper := zip.NewWriter(&archive)
	must(t, errors.Join(
		zipper.AddFS(os.DirFS(node.Dir)), zipper.Close(), os.Remove(filepath.Join(keptBackups, "LOCK")),
		os.WriteFile(keptData, archive.Bytes(), 0o644), os.WriteFile(keptContents, []byte(contents), 0o644),
	))
}
