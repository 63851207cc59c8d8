package trial

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rebalance"
)

func supposed(t *testing.T, nodes int, spec kv.KeyspaceSpec) *Trial {
	t.Helper()
	trial, err := Supposed(nodes, spec)
	if err != nil {
		t.Fatal(err)
	}
	return trial
}

func near(got, want, tolerance float64) bool { return math.Abs(got-want) <= tolerance*want }

// twoRanges has five nodes, and the default keyspace on the first three, cut at "m/5".
func twoRanges() *rebalance.View {
	view := &rebalance.View{
		Settings:  kv.DefaultSettings(),
		Keyspaces: []kv.Keyspace{{Scheme: kv.RangeScheme, ID: kv.DefaultKeyspace}},
	}
	for id := range kv.NodeID(5) {
		view.Nodes = append(view.Nodes, rebalance.Node{ID: id + 1, Weight: 1, State: kv.Live})
	}
	for i, span := range []kv.Span{kv.DefaultKeyspace.Span("", "m/5"), kv.DefaultKeyspace.Span("m/5", "")} {
		desc := &kv.Descriptor{ID: kv.RangeID(2 + i), Span: span, Replicas: []kv.Replica{{Node: 1}, {Node: 2}, {Node: 3}}}
		view.Ranges = append(view.Ranges, rebalance.Range{Descriptor: desc, Leader: kv.NodeID(1 + i)})
	}
	return view
}

func TestHashingSpreadsTheLoadOfRisingKeysAndWidensScans(t *testing.T) {
	for _, scheme := range []string{kv.HashScheme, kv.RingScheme} {
		view, latest := twoRanges(), kv.Sampled{Load: kv.Load{Work: 1000}}
		for i := range 5000 {
			latest.Keys = append(latest.Keys, kv.Key(kv.DefaultKeyspace.Key(fmt.Sprintf("m/9%04d", i))))
		}
		trial, err := Live(view, &view.Keyspaces[0], []kv.Sampled{latest}, kv.KeyspaceSpec{Scheme: scheme})
		if err != nil {
			t.Fatal(err)
		}
		for i := range 100_000 {
			trial.Add(fmt.Sprintf("m/%05d", i), 93)
		}
		r := trial.Finish()
		if was := r.Present; was.Hottest.Partition != "range 3" || !near(was.NodeSkew.Load, 5, 1e-9) || was.Largest.Keys != 50_000 || was.Fanout.PrefixScan != 2 {
			t.Errorf("at present: %+v", was)
		}
		if now := r.Proposed; now.NodeSkew.Load > 1.2 || now.Fanout.PrefixScan != now.Partitions || now.Partitions < 64 {
			t.Errorf("under %s: %+v", scheme, now)
		}
		// Two of five nodes are new to the keys, and one choice of three nodes in ten has neither.
		if r.Bytes != 10_000_000 || r.Estimated || !near(float64(r.MovedBytes), 3*0.4*1e7, 0.15) || !near(float64(r.MovedKeys), 90_000, 0.1) {
			t.Errorf("under %s: %+v", scheme, r)
		}
	}
}

func TestASeparatorKeepsAGiantTenantInOnePartition(t *testing.T) {
	trial := supposed(t, 5, kv.KeyspaceSpec{Scheme: kv.HashScheme, Buckets: 16, Separator: "::"})
	for i := range 1000 {
		trial.Add(fmt.Sprint("giant::", i), 1<<20)
		trial.Add(fmt.Sprint(i, "::a"), 0)
	}
	r := trial.Finish()
	if was := r.Present; was.Partitions != 4 || was.Fanout.PrefixScan != 4 || !near(was.PartitionSkew.Bytes, 1, 0.01) {
		t.Errorf("at present: %+v", was)
	}
	if now := r.Proposed; now.Fanout != (Fanout{1, 1, 16, 1, 16}) || now.Largest.Share < 0.99 || !near(now.PartitionSkew.Bytes, 16, 0.01) {
		t.Errorf("proposed: %+v", now)
	}
}

func TestManyKeysAreCutFromABoundedSample(t *testing.T) {
	trial := supposed(t, 4, kv.KeyspaceSpec{Scheme: kv.RangeScheme})
	padding := strings.Repeat("x", 200)
	for i := range 200_000 {
		if trial.Add(fmt.Sprint(kv.Hash(fmt.Sprint(i)), padding), 8000); trial.sample.used > sampleBytes {
			t.Fatalf("the sample has %d bytes", trial.sample.used)
		}
	}
	r := trial.Finish()
	if now := r.Proposed; !r.Estimated || r.Keys != 200_000 || r.MovedKeys != 0 || now.Partitions != 8 ||
		!near(float64(now.Largest.Keys), 25_000, 0.05) || !near(now.NodeSkew.Bytes, 1, 0.05) {
		t.Errorf("%+v", r)
	}
}

func TestNoKeysGiveZeroes(t *testing.T) {
	r := supposed(t, 1, kv.KeyspaceSpec{Scheme: kv.RingScheme}).Finish()
	if r.Keys != 0 || r.Proposed.Largest != (Peak{}) || r.Present.NodeSkew != (Skew{}) || r.Proposed.PartitionSkew != (Skew{}) {
		t.Errorf("%+v", r)
	}
}
