package eval

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/rangekv/rangekv/change"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rangestore"
)

func (f *fixture) churn(r *rand.Rand, entries int) {
	for range entries {
		f.stamp += kv.Revision(r.Int64N(int64(5 * time.Second)))
		f.write(randomWrite(r), randomWrite(r), randomWrite(r))
		if floor := f.stamp - kv.Revision(20*time.Second); r.IntN(10) == 0 {
			f.apply(Command{Kind: Collect, Epoch: 1, Horizon: floor, RetryFloor: floor})
		}
	}
}

func (f *fixture) checksum(child Shadow) uint64 {
	return f.store.Pin().Checksum(child.Child, child.Span)
}

// copyChild gives another node the snapshot of a planned split's child.
func (f *fixture) copyChild(t *testing.T, to *fixture) Shadow {
	t.Helper()
	shadow := ShadowOf(&f.state)
	staging := to.store.Stage(shadow.Child, shadow.Span)
	staging.SetShadow(shadow.Child, shadow.Append(nil))
	chunk, _ := f.store.Pin().DumpSpan(shadow.Span).Next(math.MaxInt)
	expect(t, "staging", staging.Add(chunk), nil)
	expect(t, "sealing", staging.Seal(), nil)
	staging.Ingest()
	return shadow
}

func TestAShadowEndsAsTheLocalChildHoweverItsRecordsArrive(t *testing.T) {
	for seed := range uint64(8) {
		r, parent, remote := rand.New(rand.NewPCG(seed, 0)), newFixture(t), newFixture(t)
		plan := change.Plan{Key: stored("c"), ID: childID, Move: kv.Move{From: 1, To: 2}}
		parent.churn(r, 20)
		parent.apply(step(change.PlanSplit, 1, plan))
		parent.churn(r, r.IntN(20))
		child := parent.copyChild(t, remote)
		parent.churn(r, 60)
		parent.restart()
		parent.apply(step(change.PublishSplit, 1, plan))

		records := CatchUpRecords(parent.store.Pin(), parentID, 0, math.MaxInt)
		var born *State
		for feeds := 0; born == nil; feeds++ {
			expect(t, "the replay ends", feeds < 1000, true)
			feed := slices.Clone(records[r.IntN(len(records)):])
			feed = slices.DeleteFunc(append(feed, records...), func([]byte) bool { return r.IntN(4) == 0 })
			i, j := r.IntN(len(feed)), r.IntN(len(feed))
			feed[i], feed[j] = feed[j], feed[i]
			// Each feed finds the node restarted.
			born = LoadShadows(remote.store.Pin())[0].Replay(remote.batch, feed)
			remote.batch.Commit(false)
		}
		expect(t, fmt.Sprint("the child of seed ", seed), remote.checksum(child), parent.checksum(child))
		expect(t, "shadows left", LoadShadows(remote.store.Pin()), nil)

		parent.apply(step(change.Settle, 2, change.Plan{}))
		expect(t, "records left", CatchUpRecords(parent.store.Pin(), parentID, 0, math.MaxInt), nil)
	}
}

func TestARollBackLeavesNoTrace(t *testing.T) {
	planned, plain := newFixture(t), newFixture(t)
	planned.apply(step(change.PlanSplit, 1, change.Plan{Key: stored("c"), ID: childID, Move: kv.Move{From: 1, To: 2}}))
	plain.write()
	for _, f := range []*fixture{planned, plain} {
		f.write(put("a", "1"), put("d", "2"))
		f.apply(step(change.RollBack, 1, change.Plan{}))
	}
	expect(t, "digests", planned.digests(), plain.digests())
}

// child returns the fixture of the range that a split has made.
func (f *fixture) child() *fixture {
	child := *f
	child.state, _ = LoadState(f.store.Pin(), childID)
	child.machine = NewMachine(child.state)
	child.stamp += rangestore.Bucket(1).Start()
	return &child
}

func TestRetriesAreAnsweredAfterAMerge(t *testing.T) {
	left := newFixture(t)
	var sent []kv.Request
	var results []Result
	send := func(f *fixture, client kv.ClientID, key string) {
		w := incr(key, 1)
		w.Origin = kv.Origin{Client: client, Seq: uint64(len(sent) + 1)}
		sent, results = append(sent, w), append(results, f.write(w)[0])
	}
	send(left, 7, "a")
	send(left, 7, "z")
	plan, publish := splitAt("m")
	settle := step(change.Settle, 2, change.Plan{})
	left.apply(plan, publish, settle)
	right := left.child()
	right.apply(settle)
	send(right, 7, "z")
	send(left, 7, "a")
	send(right, 8, "z")

	left.apply(step(change.PlanMerge, 2, change.Plan{ID: 4, Other: &right.state.Descriptor}))
	right.apply(step(change.Freeze, 2, change.Plan{ID: 4, Other: &left.state.Descriptor}))
	expect(t, "a write while frozen", right.write(incr("z", 1))[0].Code, kv.Redirect)
	left.apply(step(change.CommitMerge, 2, change.Plan{}))
	left.stamp = right.stamp
	expect(t, "the span", left.state.Descriptor.Span, allKeys)
	expect(t, "retries", left.write(sent...), results)
	left.restart()
	expect(t, "retries after a restart", left.write(sent...), results)
	expect(t, "the counters", []string{left.value("a"), left.value("z")}, []string{"2", "3"})
	expect(t, "usage", left.state.Usage, left.digests()[0].Counted)
}
