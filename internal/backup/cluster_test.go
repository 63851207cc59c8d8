package backup

import (
	"context"
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rangekv/rangekv/internal/access"
	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/internal/devcluster"
	"github.com/rangekv/rangekv/internal/session"
	"github.com/rangekv/rangekv/kv"
)

// patience bounds a wait. Only a test that is failing comes near it.
const patience = 2 * time.Minute

// shared is the cluster of all the tests, which take turns.
var shared admin.Admin

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "rangekv-backup")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	cluster, err := devcluster.Start(context.Background(), devcluster.Config{Dir: dir, Nodes: 1, Memory: 128 << 20})
	if err != nil {
		log.Panic(err)
	}
	if shared.Session, err = session.New(cluster.Addrs(), session.Options{Timeout: patience}); err != nil {
		log.Panic(err)
	}
	m.Run()
	shared.Session.Close()
	if err := cluster.Stop(); err != nil {
		log.Panic(err)
	}
}

// site is one test's use of the shared cluster, with a directory for backups.
type site struct {
	*testing.T
	access.Caller
	dir string
}

func newSite(t *testing.T) site {
	t.Cleanup(func() {
		catalog, err := shared.Session.In(context.Background()).Refresh()
		must(t, err)
		for id, keyspace := range shapeOf(catalog) {
			if id != kv.DefaultKeyspace {
				must(t, shared.DropKeyspace(context.Background(), keyspace.Name))
			}
		}
	})
	return site{t, shared.Session.In(t.Context()), filepath.Join(t.TempDir(), "backups")}
}

// create makes a keyspace, in which each key is its own value.
func (s site) create(spec kv.KeyspaceSpec, keys ...string) {
	s.Helper()
	_, err := shared.CreateKeyspace(s.Context(), spec)
	must(s, err)
	batch := access.Batch{Keyspace: spec.Name}
	for _, key := range keys {
		batch.Operations = append(batch.Operations, kv.Operation{Op: kv.OpPut, Key: key, Value: []byte(key)})
	}
	_, err = s.Apply(batch)
	must(s, err)
}

func plain(name string) kv.KeyspaceSpec { return kv.KeyspaceSpec{Name: name, Scheme: kv.RangeScheme} }

func (s site) do(keyspace string, request kv.Request) kv.Revision {
	s.Helper()
	reply := s.Point(&access.Point{Keyspace: keyspace, Request: request})
	must(s, reply.Err())
	return reply.Revision
}

func (s site) rows(name string) map[string]kv.Row {
	s.Helper()
	keyspace, err := shared.FreshKeyspace(s.Context(), name)
	must(s, err)
	at, err := s.Now()
	must(s, err)
	rows := map[string]kv.Row{}
	for row, err := range s.Rows(keyspace, at) {
		must(s, err)
		rows[row.Key] = row
	}
	return rows
}

func (s site) wantKeys(rows map[string]kv.Row, want ...string) {
	s.Helper()
	if got := slices.Sorted(maps.Keys(rows)); !slices.Equal(got, want) {
		s.Fatalf("the keys are %.200q, want %.200q", got, want)
	}
}

func (s site) await(what string, holds func() bool) {
	s.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (s site) take(progress Progress) Summary {
	s.Helper()
	summary, err := Take(s.Context(), shared, s.dir, TakeOptions{Progress: progress})
	must(s, err)
	return summary
}

func (s site) restore(options RestoreOptions) (Restored, error) {
	if options.Progress == nil {
		options.Progress = quietly
	}
	return Restore(s.Context(), shared, s.dir, options)
}

// at returns a Progress that does something whenever a step begins.
func at(step string, do func()) Progress {
	return func(now string, keys int64) {
		if now == step && keys == 0 {
			do()
		}
	}
}

func numbered(n int) (keys []string) {
	for i := range n {
		keys = append(keys, fmt.Sprintf("%06d", i))
	}
	return keys
}

func TestABackupIsOneRevisionThoughItOutlastsTheHistory(t *testing.T) {
	s := newSite(t)
	s.create(plain("a"), "kept")
	s.create(kv.KeyspaceSpec{Name: "b", Scheme: kv.RangeScheme, History: time.Second}, "deleted", "kept")
	s.take(quietly)

	// The first delete is collected between two backups, and the second would be during one, but for its pin.
	before, err := s.Now()
	must(t, err)
	s.do("b", kv.Request{Op: kv.OpDelete, Key: "deleted"})
	s.await("the delete to be collected", func() bool {
		return s.Point(&access.Point{Keyspace: "b", Op: kv.OpGet, Key: "deleted", Revision: before}).Code == kv.HistoryGone
	})
	summary := s.take(at("reading b", func() {
		s.do("a", kv.Request{Op: kv.OpPut, Key: "late"})
		s.do("b", kv.Request{Op: kv.OpPut, Key: "late"})
		deleted := s.do("b", kv.Request{Op: kv.OpDelete, Key: "kept"})
		s.await("history to be over", func() bool {
			now, err := s.Now()
			must(t, err)
			return time.Duration(now-deleted) > 7*time.Second
		})
	}))
	if summary.Kind() != Incremental || summary.Changes != 1 {
		t.Errorf("the second backup is %+v, want one change", summary)
	}
	for number, want := range map[int][]string{1: {"deleted", "kept"}, 2: {"kept"}} {
		_, err = s.restore(RestoreOptions{Number: number, Replace: true})
		must(t, err)
		s.wantKeys(s.rows("a"), "kept")
		s.wantKeys(s.rows("b"), want...)
	}
}

func TestABackupBeginsAgainIfAKeyspaceIsDroppedFromUnderIt(t *testing.T) {
	s := newSite(t)
	s.create(plain("a"), "old")
	drops := 1
	recreate := at("reading a", func() {
		if drops--; drops >= 0 {
			dropped, err := shared.FreshKeyspace(t.Context(), "a")
			must(t, err)
			must(t, shared.DropKeyspace(t.Context(), "a"))
			s.await("its range to go", func() bool { return s.Do(kv.Request{Op: kv.OpGet, Key: dropped.Key("old")}).Code == kv.NoKeyspace })
			s.create(plain("a"), "new")
		}
	})
	s.take(recreate)
	s.wantKeys(readState(t, s.dir, 1)["a"], "new")

	drops = maxAttempts
	_, err := Take(t.Context(), shared, s.dir, TakeOptions{Progress: recreate})
	wantError(t, err, kv.Refused, "dropped during each")
}

func TestADirectoryTakesOneBackupAtATimeAndOutlivesAnInterruptedOne(t *testing.T) {
	s := newSite(t)
	s.create(plain("a"), "x")
	s.take(at("reading a", func() {
		_, err := Take(t.Context(), shared, s.dir, TakeOptions{Progress: quietly})
		wantError(t, err, kv.Refused, "another backup is being written")
	}))
	ctx, cancel := context.WithCancel(t.Context())
	_, err := Take(ctx, shared, s.dir, TakeOptions{Progress: at("reading a", cancel)})
	wantError(t, err, kv.Unavailable, "no backup was made: interrupted")

	must(t, os.WriteFile(filepath.Join(s.dir, draftName), []byte("left by a kill"), 0o644))
	s.take(quietly)
	for path, want := range map[string]os.FileMode{".": 0o700, name{1, Full}.String(): 0o600, name{2, Incremental}.String(): 0o600} {
		if info, err := os.Stat(filepath.Join(s.dir, path)); err != nil || info.Mode().Perm() != want {
			t.Errorf("%s is %+v (%v), want the mode %v", path, info, err, want)
		}
	}
	s.wantKeys(readState(t, s.dir, 2)["a"], "x")
}

func TestABackupRestsOnlyOnASoundChainOfItsOwnCluster(t *testing.T) {
	s := newSite(t)
	for _, full := range []bool{false, true} {
		_, err := Take(t.Context(), shared, writeChain(t, state{}), TakeOptions{Full: full, Progress: quietly})
		wantError(t, err, kv.Invalid, "use another directory")
	}
	for i := range maxChain + 2 {
		if summary := s.take(quietly); (summary.Kind() == Full) != (i%maxChain == 0) {
			t.Fatalf("backup %d is %s", summary.Number, summary.Kind())
		}
	}

	// The damage is where the next backup has nothing to compare.
	s.create(plain("z"), numbered(blockBytes/8)...)
	last := s.take(quietly)
	must(t, shared.DropKeyspace(t.Context(), "z"))
	must(t, os.Truncate(filepath.Join(s.dir, name{last.Number, Incremental}.String()), last.FileBytes-1))
	_, err := Take(t.Context(), shared, s.dir, TakeOptions{Progress: quietly})
	wantError(t, err, kv.Invalid, "cut short; --full")
	_, err = Take(t.Context(), shared, s.dir, TakeOptions{Full: true, Progress: quietly})
	must(t, err)
	_, err = s.restore(RestoreOptions{})
	must(t, err)
}

func TestAnInterruptedRestoreIsMarkedAndCanBeRunAgain(t *testing.T) {
	s, keys := newSite(t), numbered(3*reportEvery)
	s.create(plain("a"), "x")
	s.create(kv.KeyspaceSpec{Name: "b", Scheme: kv.HashScheme, Buckets: 2}, keys...)
	_, err := shared.CreateIndex(t.Context(), kv.IndexSpec{Keyspace: "a", Name: "by-f", Field: "f", Local: true}, func(kv.Index) {})
	must(t, err)
	must(t, shared.AlterKeyspace(t.Context(), kv.KeyspaceChange{Name: "b", MaxFanout: new(1)}))
	s.take(quietly)
	s.take(quietly)

	must(t, shared.DropKeyspace(t.Context(), "a"))
	must(t, shared.DropKeyspace(t.Context(), "b"))
	for _, step := range []string{"creating b", "loading b", "building the index by-f of a"} {
		ctx, cancel := context.WithCancel(t.Context())
		_, err := Restore(ctx, shared, s.dir, RestoreOptions{Progress: func(now string, keys int64) {
			if now == step && (keys > 0 || !strings.HasPrefix(step, "loading")) {
				cancel()
			}
		}})
		cancel()
		wantError(t, err, kv.UnknownOutcome, "unfinished, and can be run again")
		_, err = Take(t.Context(), shared, s.dir, TakeOptions{Progress: quietly})
		wantError(t, err, kv.Refused, "is unfinished")
		if survey, err := shared.Survey(t.Context()); err != nil || !slices.Contains(survey.Status().Restoring, "a") {
			t.Fatalf("after %s, the status is %+v (%v)", step, survey.Status(), err)
		}
	}

	_, err = s.restore(RestoreOptions{Number: 1})
	wantError(t, err, kv.Invalid, "a has an unfinished restore of another backup")
	for _, key := range []string{"x", "stranger"} {
		s.do("a", kv.Request{Op: kv.OpPut, Key: key, Value: []byte("a user's")})
		_, err = s.restore(RestoreOptions{})
		wantError(t, err, kv.Invalid, "written to since the restore began, at "+strconv.Quote(key))
		s.do("a", kv.Request{Op: kv.OpDelete, Key: key})
	}

	restored, err := s.restore(RestoreOptions{})
	if err != nil || restored.Keys != int64(len(keys)+1) {
		t.Fatalf("got %+v, %v", restored, err)
	}
	s.wantKeys(s.rows("a"), "x")
	s.wantKeys(s.rows("b"), keys...)
	if summary := s.take(quietly); summary.Changes != 0 || summary.keyspace("b").MaxFanout != 1 || len(summary.keyspace("a").Indexes) != 1 {
		t.Errorf("a backup of the restored cluster is %+v", summary)
	}
	_, err = s.restore(RestoreOptions{Number: 2})
	wantError(t, err, kv.Invalid, "a has keys")
}

func TestARestoreThatIsRunAgainTakesNoLiveKeyspaceForItsOwnWork(t *testing.T) {
	s := newSite(t)
	s.create(plain("a"), "x")
	s.create(plain("b"), "deleted", "kept")
	s.take(quietly)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := Restore(ctx, shared, s.dir, RestoreOptions{Keyspace: "a", Replace: true, Progress: at("loading a", cancel)})
	wantError(t, err, kv.UnknownOutcome, "unfinished")

	s.do("a", kv.Request{Op: kv.OpPut, Key: "x", Value: []byte("x"), Delta: int64(time.Hour)})
	_, err = s.restore(RestoreOptions{})
	wantError(t, err, kv.Invalid, "a has been written to")
	s.do("a", kv.Request{Op: kv.OpDelete, Key: "x"})

	s.do("b", kv.Request{Op: kv.OpDelete, Key: "deleted"})
	_, err = s.restore(RestoreOptions{})
	wantError(t, err, kv.Invalid, "b has keys")

	// One that is whole may be the restore's own, released just before it stopped.
	s.do("b", kv.Request{Op: kv.OpPut, Key: "deleted", Value: []byte("deleted")})
	_, err = s.restore(RestoreOptions{})
	must(t, err)
	s.wantKeys(s.rows("a"), "x")
}

func TestAKeyspaceSalvagedInTheMiddleOfARestoreDoesNotPassForWhole(t *testing.T) {
	s := newSite(t)
	catalog, err := s.Refresh()
	must(t, err)
	partial := Keyspace{KeyspaceSpec: plain("a")}
	partial.Restoring = "earlier"
	s.dir = t.TempDir()
	header := Header{Number: 1, ID: "later", Cluster: catalog.Cluster, Salvaged: true, Keyspaces: []Keyspace{partial}}
	must(t, os.WriteFile(filepath.Join(s.dir, name{1, Full}.String()), encode(t, header, nil, nil), 0o600))

	restored, err := s.restore(RestoreOptions{})
	must(t, err)
	if notes := strings.Join(restored.Notes, "\n"); !strings.Contains(notes, "a was being restored") || !strings.Contains(notes, "left of a lost cluster") {
		t.Errorf("the notes are %q", notes)
	}
	if keyspace, err := shared.FreshKeyspace(t.Context(), "a"); err != nil || keyspace.Restoring != partial.Restoring {
		t.Errorf("got %+v, %v", keyspace, err)
	}
}

func TestARestoreKeepsWhatIsWrittenMeanwhile(t *testing.T) {
	s, keys := newSite(t), numbered(reportEvery+100)
	s.create(plain("a"), keys...)
	s.take(quietly)
	// The first write comes before the restore looks at the keyspace, and the second after.
	restored, err := s.restore(RestoreOptions{Keyspace: "a", As: "b", Progress: func(step string, done int64) {
		if step == "loading b" {
			s.do("b", kv.Request{Op: kv.OpPut, Key: keys[done+50], Value: []byte("a user's")})
		}
	}})
	must(t, err)
	rows := s.rows("b")
	for i, key := range keys {
		if got := string(rows[key].Value); got != key && got != "a user's" || (got != key) != (i%reportEvery == 50) {
			t.Errorf("%s is %q", key, got)
		}
	}
	if restored.Keys != int64(len(keys)-2) || len(restored.Notes) != 1 || !strings.HasPrefix(restored.Notes[0], "2 of the keys") {
		t.Errorf("got %+v", restored)
	}
}

func TestDeadlinesStripesAndTheLargestRowComeBack(t *testing.T) {
	s, longest := newSite(t), strings.Repeat("\xff", kv.MaxKeyBytes)
	s.create(plain("a"), "7")
	must(t, s.Stripe("a", "7", 4))
	s.do("a", kv.Request{Op: kv.OpPut, Key: longest, Value: make([]byte, kv.MaxValueBytes)})
	s.do("a", kv.Request{Op: kv.OpPut, Key: "lasting", Delta: int64(kv.MaxTTL)})
	for taken := false; !taken; {
		s.do("a", kv.Request{Op: kv.OpPut, Key: "brief", Delta: int64(time.Second)})
		taken = s.take(quietly).Keys == 4
	}
	s.await("the brief key to expire", func() bool {
		return s.Point(&access.Point{Keyspace: "a", Op: kv.OpGet, Key: "brief"}).Code == kv.NotFound
	})
	restored, err := s.restore(RestoreOptions{Keyspace: "a", As: "b"})
	if err != nil || restored.Keys != 3 || restored.Expired != 1 {
		t.Fatalf("got %+v, %v", restored, err)
	}
	if was, is := s.rows("a"), s.rows("b"); !maps.EqualFunc(was, is, alike) || is["7"].Stripes != 4 || is["lasting"].Expires == 0 {
		t.Errorf("the rows differ: %+v and %+v became %+v and %+v", was["7"], was["lasting"], is["7"], is["lasting"])
	}
}
