package eval

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/rangekv/rangekv/change"
	"github.com/rangekv/rangekv/kv"
)

// randomLog has writes, retries and collections on both sides of a split.
func randomLog(f *fixture, r *rand.Rand) (log []Command) {
	var sent []kv.Request
	plan, publish := splitAt("d")
	for i := range 120 {
		f.stamp += kv.Revision(r.Int64N(int64(5 * time.Second)))
		var writes []kv.Request
		for range 1 + r.IntN(4) {
			w, seq := randomWrite(r), uint64(len(sent))
			w.Origin = kv.Origin{Client: kv.ClientID(1 + r.IntN(3)), Seq: seq, Acked: seq - min(seq, r.Uint64N(30)), Known: f.stamp}
			if sent = append(sent, w); r.IntN(4) == 0 {
				w = sent[r.IntN(len(sent))]
			}
			writes = append(writes, w)
		}
		c := f.command(writes...)
		switch floor := f.stamp - kv.Revision(30*time.Second); {
		case i == 60:
			c = plan
		case i == 80:
			c = publish
		case r.IntN(10) == 0:
			c = Command{Kind: Collect, Epoch: f.state.Descriptor.Epoch, Horizon: floor, RetryFloor: floor}
		}
		log = append(log, c)
		f.apply(c)
	}
	return log
}

func TestALogGivesTheSameStateHoweverItIsGrouped(t *testing.T) {
	for seed := range uint64(20) {
		r := rand.New(rand.NewPCG(seed, 0))
		single, whole, ragged := newFixture(t), newFixture(t), newFixture(t)
		log := randomLog(single, r)
		want := whole.apply(log...)

		var got []Outcome
		for len(got) < len(log) {
			got = append(got, ragged.stage(log[len(got):min(len(got)+1+r.IntN(6), len(log))]...)...)
			if r.IntN(3) == 0 {
				ragged.restart()
			}
		}
		ragged.restart()
		expect(t, fmt.Sprint("outcomes of seed ", seed), got, want)
		expect(t, fmt.Sprint("digests in one group, of seed ", seed), whole.digests(), single.digests())
		expect(t, fmt.Sprint("digests with restarts, of seed ", seed), ragged.digests(), single.digests())
	}
}

func TestTheEpochIsCheckedAsEachWriteApplies(t *testing.T) {
	f := newFixture(t)
	plan, publish := splitAt("m")
	routed := func(epoch kv.Epoch, key string) kv.Request {
		w := put(key, "late")
		w.Epoch = epoch
		return w
	}
	writes := f.command(routed(1, "a"), routed(1, "z"), routed(2, "z"), routed(2, "b"))
	together := f.apply(plan, publish, writes)[2]
	for _, outcome := range []Outcome{together, f.apply(writes)[0]} {
		for i, want := range []kv.Code{kv.Redirect, kv.Redirect, kv.Redirect, kv.OK} {
			expect(t, fmt.Sprint("write ", i), outcome.Results[i].Code, want)
		}
	}
	expect(t, "the values", []string{f.value("a"), f.value("z"), f.value("b")}, []string{"", "", "late"})
}

func TestASplitDividesUsageExactlyAndOnlyOnce(t *testing.T) {
	f := newFixture(t)
	plan, publish := splitAt("m")
	f.write(put("a", "1"), put("m", "22"), put("z", "333"))
	f.apply(plan)
	f.write(put("m", "longer"), put("b", "4"))
	publish.Change.Base = ChildBase(f.store.Pin(), &f.state)
	f.write(del("z"), put("n", "55"))
	f.apply(publish, step(change.Settle, 2, change.Plan{}), plan, publish)

	digests := f.digests()
	expect(t, "ranges", len(digests), 2)
	expect(t, "the parent's phase", f.state.Change.Phase, change.None)
	for i, want := range []kv.Usage{{Keys: 2, Bytes: 4}, {Keys: 2, Bytes: 10}} {
		expect(t, "counted usage", digests[i].Counted, want)
		expect(t, "recorded usage", digests[i].Recorded, want)
	}
}

func TestCollectionCutShortRevivesNoKey(t *testing.T) {
	f := newFixture(t)
	var puts, deletes []kv.Request
	for i := range markersPerCollect + 10 {
		puts, deletes = append(puts, put(fmt.Sprint(i), "v")), append(deletes, del(fmt.Sprint(i)))
	}
	before := f.write(puts...)[0].Revision
	f.write(deletes...)
	collect := Command{Kind: Collect, Epoch: 1, Horizon: f.stamp + kv.Revision(time.Minute)}
	for _, finished := range []bool{false, true} {
		f.apply(collect)
		f.restart()
		expect(t, "collection has finished", f.state.History.Oldest == 0, finished)
		expect(t, "live keys", f.digests()[0].Counted.Keys, 0)
		expect(t, "an old read", f.read(allKeys, kv.Request{Op: kv.OpGet, Key: stored("0"), Revision: before}).Code, kv.HistoryGone)
	}
}
