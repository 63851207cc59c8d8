package rebalance

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/rangekv/rangekv/kv"
)

const partitionBytes = 1 << 20

func (c *cluster) catalog() *kv.Catalog {
	catalog := &kv.Catalog{Settings: c.Settings}
	for _, n := range c.Nodes {
		catalog.Nodes = append(catalog.Nodes, n.Node)
	}
	return catalog
}

// create adds a keyspace whose buckets or tokens hold partitionBytes each. IDs must rise from call to call.
func (c *cluster) create(t testing.TB, id kv.KeyspaceID, scheme string, buckets int) {
	t.Helper()
	k := kv.Keyspace{Scheme: scheme, Buckets: buckets, ID: id, UnitWeight: 1}
	catalog := c.catalog()
	seeds, err := Seeds(catalog, &k, catalog.Nodes)
	if err != nil {
		t.Fatal(err)
	}
	for _, seed := range seeds {
		width := min(tokenOf(id, seed.Span.End), float64(k.Partitions())) - tokenOf(id, seed.Span.Start)
		c.add(int64(width*partitionBytes), seed.Nodes...).Span = seed.Span
	}
	c.Keyspaces = append(c.Keyspaces, k)
}

func hashedCluster(t testing.TB, seed uint64, nodes, racks int, scheme string) *cluster {
	t.Helper()
	c := newCluster(seed, nodes, racks)
	c.Calm, c.Oracle = true, 1
	c.create(t, kv.Hashed.ID(2+uint32(seed)), scheme, 0)
	return c
}

// wantLaidOut checks that the ranges are those that the cluster's first keyspace would be created with.
func (c *cluster) wantLaidOut(t *testing.T) {
	t.Helper()
	catalog := c.catalog()
	seeds, _ := Seeds(catalog, &c.Keyspaces[0], catalog.Members())
	if len(seeds) != len(c.Ranges) {
		t.Fatalf("there are %d ranges, and %d partitions", len(c.Ranges), len(seeds))
	}
	for i, seed := range seeds {
		if r := c.Ranges[i]; r.Span != seed.Span || r.Leader != seed.Nodes[0] || !slices.Equal(r.Voters(), slices.Sorted(slices.Values(seed.Nodes))) {
			t.Fatalf("%v is on %v and led by %d, want %v", r, r.Voters(), r.Leader, seed)
		}
	}
}

func eachScheme(t *testing.T, test func(t *testing.T, scheme string)) {
	for _, scheme := range []string{kv.HashScheme, kv.RingScheme} {
		t.Run(scheme, func(t *testing.T) { test(t, scheme) })
	}
}

func TestTheLogarithmIsCloseToTheRealOne(t *testing.T) {
	for i := range 1000 {
		h := kv.Hash(fmt.Sprint(i)) >> (i % 64)
		want := 64 - math.Log2(float64(max(h, 1)))
		if got := float64(negativeLog(h)) / (1 << logFractionBits); math.Abs(got-want) > 1e-6 {
			t.Fatalf("for %#x it is %v, want %v", h, got, want)
		}
	}
}

// docs/placement.md has the same vectors.
func TestPreferencesNeverChange(t *testing.T) {
	c := newCluster(0, 5, 0)
	var got []string
	for _, scheme := range []string{kv.HashScheme, kv.RingScheme} {
		k := kv.Keyspace{Scheme: scheme, ID: kv.Hashed.ID(2), UnitWeight: 1}
		for _, part := range Partitions(c.Settings, &k, c.catalog().Nodes, nil)[:3] {
			got = append(got, fmt.Sprint(part.First, part.End, slices.Sorted(slices.Values(part.Nodes))))
		}
	}
	if want := []string{"0 1 [1 4 5]", "1 2 [1 3 4]", "2 3 [2 3 5]", "0 11 [1 2 5]", "11 15 [1 2 5]", "15 22 [1 3 5]"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSeedsTileTheKeyspaceAndNeedNoStep(t *testing.T) {
	eachScheme(t, func(t *testing.T, scheme string) {
		for seed := range uint64(20) {
			c := hashedCluster(t, seed, 3+int(seed), []int{0, 3}[seed%2], scheme)
			covered := c.Keyspaces[0].ID.Span("", "")
			for _, r := range c.Ranges {
				if r.Span.Start != covered.Start || r.Span.Empty() || len(r.Replicas) != 3 || c.crowding(&r) > 1 {
					t.Fatalf("seed %d: %v on %v follows %q", seed, r, r.Voters(), covered.Start)
				}
				covered.Start = r.Span.End
			}
			if steps := Next(c.View).Steps; covered.Start != covered.End || len(steps) > 0 {
				t.Fatalf("seed %d: %v is left over, and the steps are %v", seed, covered, steps)
			}
		}
	})
}

func TestLeadersAndReplicasFollowWeights(t *testing.T) {
	eachScheme(t, func(t *testing.T, scheme string) {
		c := newCluster(1, 12, 0)
		for i := range 4 {
			c.Nodes[i].Weight = 2
		}
		c.create(t, kv.Hashed.ID(2), scheme, map[string]int{kv.HashScheme: kv.MaxPartitions}[scheme])
		led := make([]float64, len(c.Nodes))
		for _, r := range c.Ranges {
			led[r.Leader-1] += float64(r.Bytes) / partitionBytes
		}
		held, total := c.held()
		for i, n := range c.Nodes {
			if leads, holds := led[i]/(kv.MaxPartitions*n.Weight/16), held[i]/(total*n.Weight/16); math.Abs(leads-1) > 0.05 || math.Abs(holds-1) > 0.3 {
				t.Errorf("node %d leads %.2f of its share, and holds %.2f", n.ID, leads, holds)
			}
		}
	})
}

func TestConsecutiveStripesHaveDifferentLeaders(t *testing.T) {
	for nodes := 3; nodes < 20; nodes++ {
		c := newCluster(1, nodes, 0)
		c.create(t, kv.Striping.ID(uint32(nodes)), kv.HashScheme, kv.MaxStripes)
		for i, r := range c.Ranges[1:] {
			if r.Leader == c.Ranges[i].Leader || i == 1 && r.Leader == c.Ranges[0].Leader {
				t.Fatalf("of %d nodes, node %d leads stripe %d and one just before", nodes, r.Leader, i+1)
			}
		}
	}
}

func TestANewNodeTakesOnlyItsOwnPartitions(t *testing.T) {
	eachScheme(t, func(t *testing.T, scheme string) {
		for _, racks := range []int{0, 3, 4} {
			c := hashedCluster(t, 0, 3, racks, scheme)
			for nodes := 3; nodes <= 12; nodes++ {
				c.join(1)
				forecast := Foresee(c.View)
				c.View = forecast.End
				c.wantLaidOut(t)
				if held, _ := c.held(); float64(forecast.Bytes) != held[nodes] {
					t.Errorf("joining %d nodes in %d racks moved %d bytes, and the new one holds %.0f", nodes, racks, forecast.Bytes, held[nodes])
				}
			}
		}
	})
}

// A hash gives a node its share only on average, and strays more as that share
// is of fewer partitions. A ring is the same in every keyspace.
func TestANewNodeMostlyTakesLittleMoreThanItsShare(t *testing.T) {
	for _, want := range []struct {
		spec                    kv.KeyspaceSpec
		fewest, most, keyspaces int
		within                  float64
	}{
		{kv.KeyspaceSpec{Scheme: kv.HashScheme}, 3, 4, 200, 0.95},
		{kv.KeyspaceSpec{Scheme: kv.HashScheme}, 5, 16, 20, 0.8},
		{kv.KeyspaceSpec{Scheme: kv.HashScheme}, 17, 64, 3, 0.6},
		{kv.KeyspaceSpec{Scheme: kv.HashScheme, Buckets: 1024}, 3, 16, 3, 1},
		{kv.KeyspaceSpec{Scheme: kv.HashScheme, Buckets: 1024}, 17, 64, 1, 0.9},
		{kv.KeyspaceSpec{Scheme: kv.RingScheme}, 3, 16, 1, 1},
		{kv.KeyspaceSpec{Scheme: kv.RingScheme}, 17, 64, 1, 0.8},
	} {
		joins, within, worst := 0, 0, 0.0
		for nodes := want.fewest; nodes <= want.most; nodes++ {
			catalog := newCluster(0, nodes+1, 0).catalog()
			for serial := range uint32(want.keyspaces) {
				k, taken := kv.Keyspace{KeyspaceSpec: want.spec, ID: kv.Hashed.ID(2 + serial), UnitWeight: 1}, 0
				for _, part := range Partitions(catalog.Settings, &k, catalog.Nodes, nil) {
					taken += (part.End - part.First) * count(slices.Contains(part.Nodes, kv.NodeID(nodes+1)))
				}
				shares := float64(taken*(nodes+1)) / float64(3*k.Partitions())
				joins, within, worst = joins+1, within+count(shares <= 1.2), max(worst, shares)
			}
		}
		t.Logf("%s of %d, joining %d to %d nodes: %d of %d joins took at most 1.2 shares, and the worst %.2f",
			want.spec.Scheme, want.spec.Partitions(), want.fewest, want.most, within, joins, worst)
		if float64(within) < want.within*float64(joins) {
			t.Errorf("that is under %.0f%%", 100*want.within)
		}
	}
}

func TestHashedKeyspacesComeToRestWhateverTheirState(t *testing.T) {
	eachScheme(t, func(t *testing.T, scheme string) {
		for seed := range uint64(40) {
			c := hashedCluster(t, seed, 6+int(seed%3), []int{0, 3, 4}[seed%3], scheme)
			for i := range c.Ranges {
				r, nodes := &c.Ranges[i], c.anyNodes(2+c.rand.IntN(3), len(c.Nodes))
				r.Replicas, r.Leader, r.Cold = nil, nodes[0], true
				for _, id := range nodes {
					r.Replicas = append(r.Replicas, kv.Replica{ID: kv.ReplicaID(id), Node: id})
				}
			}
			c.join(2)
			c.Nodes[c.rand.IntN(6)].Standing = kv.Leaving
			c.settleSafely(t)
			for i := range c.Ranges {
				c.Ranges[i].Cold = true
			}
			c.settleSafely(t)
			c.wantLaidOut(t)
		}
	})
}

func (c *cluster) settleSafely(t *testing.T) outcome {
	t.Helper()
	return c.settleBy(t, func(view View) *Plan {
		plan := Next(view)
		for _, step := range plan.Steps {
			if flaw := c.flaw(step); flaw != "" {
				t.Fatalf("%+v: %s", step, flaw)
			}
		}
		c.Layouts = plan.Layouts
		return plan
	})
}

func TestASilentNodeMovesNothingAndADeadOneOnlyItsOwn(t *testing.T) {
	eachScheme(t, func(t *testing.T, scheme string) {
		c := hashedCluster(t, 1, 7, 0, scheme)
		held, _ := c.held()
		c.Nodes[2].State = kv.Suspect
		if o := c.settle(t); o.steps > 0 {
			t.Errorf("a suspect node cost %d steps", o.steps)
		}
		c.Nodes[2].State = kv.Dead
		if o := c.settleSafely(t); float64(o.bytes) != held[2] {
			t.Errorf("it held %.0f bytes, and %d moved", held[2], o.bytes)
		}
		c.Nodes[2].State = kv.Live
		c.settleSafely(t)
		c.wantLaidOut(t)
	})
}

func TestPausedAndHeldRangesStay(t *testing.T) {
	eachScheme(t, func(t *testing.T, scheme string) {
		c := hashedCluster(t, 1, 4, 0, scheme)
		c.join(1)
		if c.Settings.RebalancePaused = true; c.settle(t).steps > 0 {
			t.Error("it stepped while paused")
		}
		c.Settings.RebalancePaused = false
		for i := range c.Ranges {
			c.Ranges[i].Held = true
		}
		for _, step := range Foresee(c.View).Steps {
			if step.Kind != Split {
				t.Fatalf("it planned %+v", step)
			}
		}
	})
}

func TestReliefOverridesDealtLeadersWithoutFlapping(t *testing.T) {
	relieved := 0
	for seed := range uint64(100) {
		c := hashedCluster(t, seed, 5, 0, kv.HashScheme)
		c.Calm = false
		for i := range c.Ranges {
			load := 300 * math.Pow(c.rand.ExpFloat64(), 2)
			c.Ranges[i].Load = kv.Load{Reads: load, Work: load}
		}
		o := c.settleSafely(t)
		if relieved += count(o.steps > 0); o.bytes > 0 {
			t.Fatalf("seed %d: load moved %d bytes off their nodes", seed, o.bytes)
		}
		for i := range c.Ranges {
			c.Ranges[i].Load = kv.Load{}
		}
		if steps := c.settle(t).steps; steps > 0 {
			t.Fatalf("seed %d: a pause in the load cost %d steps", seed, steps)
		}
		c.Calm = true
		c.settle(t)
		c.wantLaidOut(t)
	}
	if relieved < 10 {
		t.Errorf("only %d of the loads were relieved", relieved)
	}
}

func TestIdleHashedRangesDoNotStopOthersGathering(t *testing.T) {
	c := newCluster(1, 3, 0)
	c.Calm, c.Oracle = true, 3
	c.add(0, 1, 2, 3)
	c.create(t, kv.Hashed.ID(2), kv.HashScheme, 0)
	if o := c.settle(t); o.steps != 1 || c.Ranges[0].Leader != 3 {
		t.Errorf("after %d steps, node %d leads the ordered range", o.steps, c.Ranges[0].Leader)
	}
}

func TestLayoutsAreWorkedOutWithinABudgetAndKept(t *testing.T) {
	c := hashedCluster(t, 1, 5, 0, kv.HashScheme)
	c.create(t, kv.Hashed.ID(9), kv.RingScheme, 0)
	first, second := c.Keyspaces[0].ID, c.Keyspaces[1].ID
	c.Layouts = layOut(&c.View, 1)
	next := layOut(&c.View, 1)
	if !c.Layouts.keyspaces[second].plots[0].pending || next.keyspaces[first] != c.Layouts.keyspaces[first] {
		t.Error("the first pass laid out both keyspaces, or the second began again")
	}
	if c.Layouts = nil; !reflect.DeepEqual(next, layOut(&c.View, math.MaxInt)) {
		t.Error("two passes gave other layouts than one")
	}
}

// celled has two cells of three zones, with two nodes in each zone of each, and one range.
func celled(seed uint64, placements ...kv.Placement) *cluster {
	c := newCluster(seed, 12, 0)
	c.Settings.Survive, c.Calm, c.Oracle = kv.ZoneLevel, true, 1
	for i := range c.Nodes {
		c.Nodes[i].Locality = kv.Locality(fmt.Sprintf("zone=%c,cell=%c", 'a'+i%3, 'a'+i/6))
	}
	c.add(rangeBytes, 1, 2, 3).Span = kv.DefaultKeyspace.Span("", "")
	c.Keyspaces = []kv.Keyspace{{ID: kv.DefaultKeyspace, Placements: placements}}
	return c
}

func TestTheLongestPrefixPlacesItsKeysAndKeepsItsBounds(t *testing.T) {
	c := celled(1, kv.Placement{Prefix: "t/", On: "cell=b", LeaderOn: "zone=c"}, kv.Placement{Prefix: "t/x", On: "cell=a"},
		kv.Placement{Prefix: "u", LeaderOn: "cell=b,zone=a"})
	if before := Comply(c.View, &c.Keyspaces[0]); before[0].Astray == 0 {
		t.Errorf("at first: %+v", before)
	}
	for range 2 {
		c.settleSafely(t)
		for i := range c.Ranges {
			c.Ranges[i].Cold, c.Ranges[i].Bytes = true, 1
		}
	}
	var got []string
	for _, r := range c.Ranges {
		got = append(got, kv.UserKey(r.Span.Start))
		voters, leader := r.Voters(), c.Nodes[r.Leader-1].Locality
		if start := kv.UserKey(r.Span.Start); (start == "t/" || start == "t/y") && (voters[0] <= 6 || leader != "zone=c,cell=b") ||
			start == "t/x" && voters[2] > 6 || start == "u" && leader != "zone=a,cell=b" {
			t.Errorf("%v is on %v, and led at %s", r, voters, leader)
		}
	}
	if want := []string{"", "t/", "t/x", "t/y", "t0", "u", "v"}; !slices.Equal(got, want) {
		t.Errorf("the ranges start at %q, want %q", got, want)
	}
	if after := Comply(c.View, &c.Keyspaces[0]); after[0].Ranges != 2 || slices.ContainsFunc(after, func(s Compliance) bool { return s.Astray > 0 }) {
		t.Errorf("at last: %+v", after)
	}
}

func TestPlacementsHoldAgainstBytesLoadAndMerges(t *testing.T) {
	for seed := range uint64(200) {
		c := celled(seed, kv.Placement{Prefix: "000000", On: "cell=b", LeaderOn: "zone=b"},
			kv.Placement{Prefix: "000001", LeaderOn: "cell=a"}, kv.Placement{Prefix: "000002", On: "cell=a"})
		c.Ranges, c.Calm = nil, seed%2 == 0
		c.scatter(45, 12, 0.99)
		for i := range c.Ranges {
			r, load := &c.Ranges[i], 1000*c.rand.ExpFloat64()
			if r.Cold = c.rand.IntN(2) == 0; !r.Cold && !c.Calm {
				r.Load = kv.Load{Reads: load, Work: load}
			}
		}
		o := c.settleSafely(t)
		for _, state := range Comply(c.View, &c.Keyspaces[0]) {
			if state.Ranges == 0 || state.Astray > 0 || o.last.UnmetCount > 0 {
				t.Fatalf("seed %d: %+v, and unmet are %v", seed, state, o.last.Unmet)
			}
		}
	}
}

func TestRepairComesBeforeAPlacementWhichIsThenReported(t *testing.T) {
	c := celled(1, kv.Placement{On: "cell=b"})
	c.settle(t)
	inZoneA := c.Ranges[0].Voters()[slices.IndexFunc(c.Ranges[0].Voters(), func(id kv.NodeID) bool { return id%3 == 1 })]
	c.Nodes[inZoneA-1].State = kv.Dead
	if o := c.settle(t); o.steps != 1 || c.Ranges[0].Voters()[0] <= 6 {
		t.Errorf("after %d steps it is on %v", o.steps, c.Ranges[0].Voters())
	}
	c.Nodes[6].State, c.Nodes[9].State = kv.Dead, kv.Dead
	last := c.settle(t).last
	if len(last.Short) > 0 || last.UnmetCount != 1 || !strings.Contains(last.Unmet[0].Reason, "placed on cell=b, and no other node there is live") {
		t.Errorf("it is on %v, and unmet are %v", c.Ranges[0].Voters(), last.Unmet)
	}
}

func TestAPlacementThatCannotBeMetIsRefused(t *testing.T) {
	catalog := celled(1).catalog()
	for placement, want := range map[kv.Placement]string{
		{On: "cell=b", LeaderOn: "zone=a"}: "<nil>",
		{}:                                 "must say",
		{On: "cell"}:                       "NAME=VALUE",
		{On: "cell=b,zone=a"}:              "2 of the nodes match",
		{On: "zone=a"}:                     "failure domains",
		{On: "cell=b", LeaderOn: "cell=a"}: "to lead them",
	} {
		if got := fmt.Sprint(CheckPlacement(catalog, placement)); !strings.Contains(got, want) {
			t.Errorf("%+v gave %s, want %q", placement, got, want)
		}
	}
}

func BenchmarkAPassOverAMillionHashedRanges(b *testing.B) {
	c := newCluster(1, 1000, 20)
	c.Calm = true
	c.create(b, kv.Hashed.ID(2), kv.HashScheme, kv.MaxPartitions)
	buckets := c.Ranges
	c.Ranges = nil
	for bucket, whole := range buckets {
		for part := range 1000 {
			id := c.Keyspaces[0].ID
			c.add(rangeBytes, append([]kv.NodeID{whole.Leader}, slices.DeleteFunc(whole.Voters(), func(n kv.NodeID) bool { return n == whole.Leader })...)...).Span =
				id.PartitionSpan(bucket, fmt.Sprintf("%04d", part), fmt.Sprintf("%04d", part+1))
		}
	}
	c.join(50)
	for b.Loop() {
		c.Layouts = Next(c.View).Layouts
	}
}
