package eval

import (
	"bytes"
	"cmp"
	"log/slog"
	"math"
	"math/rand/v2"
	"reflect"
	"testing"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/rangekv/rangekv/change"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rangestore"
)

const parentID, childID kv.RangeID = 2, 3

var (
	stored   = kv.DefaultKeyspace.Key
	allKeys  = kv.DefaultKeyspace.Span("", "")
	firstRev = rangestore.Bucket(100).Start()
)

// fixture is one replica of a range that holds the default keyspace.
type fixture struct {
	store   *rangestore.Store
	batch   *rangestore.Batch
	machine *Machine
	state   State
	stamp   kv.Revision
	seq     uint64
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	store, err := rangestore.Open("/data", rangestore.Options{
		Disk: rangestore.NewMemoryDisk(), CacheBytes: 2 << 20, Logger: slog.New(slog.DiscardHandler), Fatal: func(err error) { panic(err) },
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { expect(t, "closing the store", store.Close(), nil) })
	f := &fixture{store: store, batch: store.NewBatch(), stamp: firstRev}
	desc := kv.Descriptor{ID: parentID, Span: allKeys, Epoch: 1, Replicas: []kv.Replica{{ID: 1, Node: 1}}, LastReplica: 1}
	Create(f.batch, State{Descriptor: desc})
	f.restart()
	return f
}

// restart drops all that the machine has in memory.
func (f *fixture) restart() {
	f.batch.Commit(true)
	f.state, _ = LoadState(f.batch.Base(), parentID)
	f.machine = NewMachine(f.state)
	f.batch.Commit(false)
}

// stage applies commands, one entry each, and leaves the batch open.
func (f *fixture) stage(commands ...Command) []Outcome {
	var entries []*raftpb.Entry
	for i, c := range commands {
		entries = append(entries, &raftpb.Entry{Index: new(f.state.Applied.Index + 1 + uint64(i)), Term: new(Birth.Term), Data: c.Append(nil)})
	}
	applied := f.machine.Apply(f.batch, entries, false)
	f.state = applied.State
	return applied.Outcomes
}

func (f *fixture) apply(commands ...Command) []Outcome {
	defer f.batch.Commit(false)
	return f.stage(commands...)
}

// command stamps writes, and routes them by the present epoch unless they name one.
func (f *fixture) command(writes ...kv.Request) Command {
	c := Command{Kind: Write, Stamp: f.stamp}
	for _, w := range writes {
		f.seq++
		f.stamp++
		w.Range, w.Epoch = f.state.Descriptor.ID, cmp.Or(w.Epoch, f.state.Descriptor.Epoch)
		w.Origin = cmp.Or(w.Origin, kv.Origin{Client: 1, Seq: f.seq, Known: c.Stamp})
		c.Writes = append(c.Writes, &w)
	}
	return c
}

func (f *fixture) write(writes ...kv.Request) []Result {
	return f.apply(f.command(writes...))[0].Results
}

func (f *fixture) read(span kv.Span, request kv.Request) kv.Reply {
	view := f.store.Rows()
	defer view.Close()
	request.Range = parentID
	reply := new(Reader).Read(view, Scope{Span: span, Erasures: f.state.Erasures}, &request)
	reply.Value = bytes.Clone(reply.Value)
	return reply
}

func (f *fixture) value(key string) string {
	return string(f.read(allKeys, kv.Request{Op: kv.OpGet, Key: stored(key)}).Value)
}

func (f *fixture) digests() (digests []kv.Digest) {
	view := f.store.Checkpointed()
	defer view.Close()
	for _, state := range LoadStates(view) {
		digests = append(digests, Digest(view, &state))
	}
	return digests
}

func put(key, value string) kv.Request {
	return kv.Request{Op: kv.OpPut, Key: stored(key), Value: []byte(value)}
}

func del(key string) kv.Request { return kv.Request{Op: kv.OpDelete, Key: stored(key)} }

func incr(key string, delta int64) kv.Request {
	return kv.Request{Op: kv.OpIncr, Key: stored(key), Delta: delta}
}

func step(kind change.Kind, epoch kv.Epoch, plan change.Plan) Command {
	return Command{Kind: Change, Epoch: epoch, Change: change.Command{Kind: kind, Plan: plan}}
}

func splitAt(key string) (plan, publish Command) {
	p := change.Plan{Key: stored(key), ID: childID}
	return step(change.PlanSplit, 1, p), step(change.PublishSplit, 1, p)
}

// randomWrite is as likely to fail as not.
func randomWrite(r *rand.Rand) kv.Request {
	key := string(rune('a' + r.IntN(6)))
	choices := []kv.Request{
		put(key, "text"), put(key, "7"), put(key, ""), del(key), incr(key, 1), incr(key, math.MaxInt64),
		{Op: kv.OpGet, Key: stored(key)}, {Op: kv.OpPut, Key: "outside"}, {Op: kv.OpPut, Key: stored(key), Epoch: 9},
	}
	w := choices[r.IntN(len(choices))]
	w.Flags = []kv.Flags{0, 0, kv.IfRevision, kv.IfPresent}[r.IntN(4)]
	return w
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s: got %+v, want %+v", what, got, want)
	}
}
