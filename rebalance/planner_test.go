package rebalance

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/rangekv/rangekv/kv"
)

// troubled returns a random cluster, with ranges badly placed and nodes in every state.
func troubled(seed uint64) *cluster {
	c := newCluster(seed, 6+int(seed%9), int(seed%7))
	r := c.rand
	c.Settings.Replicas, c.Oracle, c.Calm = []int64{3, 3, 3, 5, 4, 1}[r.IntN(6)], 1, r.IntN(4) == 0
	for range 1 + r.IntN(40) {
		replicas := int(c.Settings.Replicas)
		if r.IntN(8) == 0 {
			replicas = 1 + r.IntN(6)
		}
		added := c.add(r.Int64N(rangeBytes), c.anyNodes(replicas, len(c.Nodes))...)
		if added.Held, added.Cold = r.IntN(10) == 0, r.IntN(2) == 0; added.Cold {
			added.Bytes /= 4
		} else if load := 1000 * r.ExpFloat64(); seed%2 == 0 && !c.Calm {
			added.Load = kv.Load{Reads: load, Work: load}
		}
	}
	for i := range c.Nodes {
		n := &c.Nodes[i]
		switch n.Weight = []float64{1, 1, 2, 0.5}[r.IntN(4)]; r.IntN(16) {
		case 0:
			n.State = kv.Dead
		case 1:
			n.State = kv.Suspect
		case 2:
			n.Standing = kv.Leaving
		case 3:
			n.Disk = kv.Disk{Free: 1 << 20, Capacity: 1 << 40}
		}
	}
	return c
}

// crowding returns the most replicas that one domain holds.
func (c *cluster) crowding(r *Range) (most int) {
	held := map[string]int{}
	for _, id := range r.Voters() {
		domain := c.Nodes[id-1].Domain(c.Settings.Survive)
		held[domain]++
		most = max(most, held[domain])
	}
	return most
}

// repairs reports whether a step is for a range that lacks a replica.
func (c *cluster) repairs(step Step) bool {
	return step.Kind == MoveReplica && (step.From == 0 && len(step.Range.Replicas) < int(c.Settings.Replicas) ||
		step.From != 0 && c.Nodes[step.From-1].State == kv.Dead)
}

// flaw returns what is wrong with a step, or "".
func (c *cluster) flaw(step Step) string {
	before := c.Ranges[step.Index]
	switch {
	case step.Reason == "" || strings.Contains(step.Reason, "%!"):
		return "it has no reason"
	case !before.HasQuorum(c.up):
		return "the range has no quorum"
	case c.Settings.RebalancePaused && !c.repairs(step):
		return "the rebalancer is paused"
	case step.Kind == MoveLeader && (!before.VotesOn(step.To) || !c.up(step.To)):
		return "that node cannot lead"
	case step.Kind != MoveReplica:
		return ""
	case before.VotesOn(step.To) || step.From != 0 && !before.VotesOn(step.From):
		return "it does not fit the range"
	}
	if step.To != 0 {
		if to := c.Nodes[step.To-1]; to.State != kv.Live || to.Standing != kv.Member || to.Disk.Filling() {
			return "that node cannot take a replica"
		}
	}
	after := before
	after.makeMove(step.Move)
	switch allowed := max(c.crowding(&before), (int(c.Settings.Replicas)-1)/2); {
	case !after.HasQuorum(c.up) && step.To == 0:
		return "it takes the quorum away"
	case c.crowding(&after) > allowed && !c.repairs(step):
		return "it lowers diversity"
	}
	return ""
}

func TestEveryStepIsSafeAndPlanningEnds(t *testing.T) {
	for seed := range uint64(1000) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			c := troubled(seed)
			c.Settings.RebalancePaused = seed%5 == 0
			end := c.settleBy(t, func(view View) *Plan {
				plan, stepped := Next(view), map[int]bool{}
				for _, step := range plan.Steps {
					if flaw := c.flaw(step); flaw != "" || stepped[step.Index] {
						t.Fatalf("%+v on nodes %v is the range's second, or: %s", step, step.Range.Voters(), flaw)
					}
					stepped[step.Index] = true
				}
				return plan
			})
			c.wantSoundOrReported(t, end.last)
		})
	}
}

func (c *cluster) wantSoundOrReported(t *testing.T, plan *Plan) {
	t.Helper()
	for _, r := range c.Ranges {
		wanted := int(c.Settings.Replicas)
		short, misplaced := len(r.Replicas) < wanted, len(r.Replicas) > wanted || wanted >= 3 && c.crowding(&r) > (wanted-1)/2
		for _, id := range r.Voters() {
			n := c.Nodes[id-1]
			short, misplaced = short || n.State == kv.Dead, misplaced || n.Standing == kv.Leaving || n.Disk.Filling()
		}
		reported := slices.ContainsFunc(plan.Unmet, func(u kv.Unmet) bool { return u.Range == r.ID && u.Reason != "" })
		if (short || misplaced && !c.Settings.RebalancePaused) && !reported || reported && !short && !misplaced {
			t.Fatalf("range %d on nodes %v: short=%v, misplaced=%v, reported=%v", r.ID, r.Voters(), short, misplaced, reported)
		}
	}
}

func TestTheSameViewGivesTheSamePlanAndIsLeftAsItWas(t *testing.T) {
	for seed := range uint64(100) {
		a, b := troubled(seed), troubled(seed)
		a.elect()
		b.elect()
		if !reflect.DeepEqual(Foresee(a.View), Foresee(a.View)) || !reflect.DeepEqual(a.View, b.View) {
			t.Fatalf("seed %d", seed)
		}
	}
}

func TestANewNodeCostsLittleMoreThanItsShare(t *testing.T) {
	for _, shape := range [][2]int{{3, 0}, {4, 0}, {5, 0}, {8, 0}, {13, 0}, {30, 0}, {8, 3}, {14, 3}, {7, 4}, {12, 4}, {20, 5}} {
		for _, perNode := range []int{2, 3, 7, 20, 60} {
			for _, unequal := range []float64{0, 0.5, 0.95} {
				nodes, racks := shape[0], shape[1]
				t.Run(fmt.Sprintf("%d nodes, %d racks, %d each, %v", nodes, racks, perNode, unequal), func(t *testing.T) {
					c := newCluster(uint64(nodes*perNode), nodes, racks)
					c.scatter(nodes*perNode, nodes, unequal)
					c.settle(t)
					c.grow(t, 1, Next)
					c.wantEven(t)
				})
			}
		}
	}
}

func TestBytesFollowWeights(t *testing.T) {
	for _, weights := range [][]float64{{1, 1, 1, 2, 2, 2}, {0.5, 1, 1, 1, 1, 2, 3, 0.25}, {10, 1, 1, 1}} {
		c := newCluster(1, len(weights), 0)
		for i, weight := range weights {
			c.Nodes[i].Weight = weight
		}
		c.scatter(300, 3, 0.5)
		c.settle(t)
		if weights[0] == 10 {
			// A node holds a range at most once, so its weight counts only up to a third.
			c.Nodes[0].Weight = 1.5
		}
		c.wantEven(t)
	}
}

func TestTheSystemRangeGrowsToFiveWhereFiveMeetTheRule(t *testing.T) {
	for _, want := range []struct{ nodes, racks, replicas int }{{4, 0, 3}, {5, 0, 5}, {9, 0, 5}, {4, 3, 3}, {6, 3, 5}} {
		c := newCluster(1, want.nodes, want.racks)
		c.add(0, 1, 2, 3).ID = kv.SystemRange
		if o, r := c.settle(t), &c.Ranges[0]; len(r.Replicas) != want.replicas || c.crowding(r) > want.replicas/2 || o.last.UnmetCount > 0 {
			t.Errorf("%+v: it is on nodes %v, and unmet are %v", want, r.Voters(), o.last.Unmet)
		}
	}
}

func TestALostReplicaIsRestoredAgainstTheRuleAndReported(t *testing.T) {
	c := newCluster(1, 6, 3)
	c.add(rangeBytes, 1, 2, 3)
	c.Nodes[2].State, c.Nodes[5].State = kv.Dead, kv.Dead
	want := "it would lose its quorum with rack=0, and no node in another rack is live and has room"
	if unmet := c.settle(t).last.Unmet; c.Ranges[0].VotesOn(3) || len(unmet) != 1 || unmet[0].Reason != want {
		t.Errorf("it is on nodes %v, and unmet are %v", c.Ranges[0].Voters(), unmet)
	}
	c.Nodes[5].State = kv.Live
	if unmet := c.settle(t).last.Unmet; c.crowding(&c.Ranges[0]) != 1 || len(unmet) > 0 {
		t.Errorf("with the rack back it is on nodes %v, and unmet are %v", c.Ranges[0].Voters(), unmet)
	}
}

func TestARangeThatFitsNowhereIsReported(t *testing.T) {
	c := newCluster(1, 4, 0)
	c.add(1<<30, 1, 2, 3)
	c.Nodes[2].State, c.Nodes[3].Disk = kv.Dead, kv.Disk{Free: 8<<30 + 1<<20, Capacity: 1 << 40}
	if o := c.settle(t); o.steps > 0 || len(o.last.Unmet) != 1 || !strings.Contains(o.last.Unmet[0].Reason, "too large") {
		t.Errorf("%d steps, and unmet are %v", o.steps, o.last.Unmet)
	}
}

func TestMergesKeepFarFromSplits(t *testing.T) {
	for seed := range uint64(50) {
		c := newCluster(seed, 7, 0)
		limit := c.Settings.RangeMaxBytes / 3
		var kept []string
		for i := range 40 {
			r := c.add(c.rand.Int64N(limit/2), c.anyNodes(3, 7)...)
			if r.Cold, r.Manual = c.rand.IntN(8) > 0, c.rand.IntN(8) == 0; !r.Cold || r.Manual || i > 0 && !c.Ranges[i-1].Cold {
				kept = append(kept, r.Span.Start)
			}
		}
		c.settle(t)
		for i, r := range c.Ranges {
			kept = slices.DeleteFunc(kept, func(start string) bool { return start == r.Span.Start })
			if left := c.Ranges[max(i-1, 0)]; r.Bytes > limit || i > 0 && left.Cold && r.Cold && !r.Manual && left.Bytes+r.Bytes <= limit {
				t.Fatalf("seed %d: %v has %d bytes, and its left neighbour %d", seed, r, r.Bytes, left.Bytes)
			}
		}
		if len(kept) > 0 {
			t.Fatalf("seed %d: the warm or manual boundaries %q are gone", seed, kept)
		}
	}
}

func TestAHundredNodesSettleAfterEachUpset(t *testing.T) {
	tribulations(t, 100, 5000, Next, func(what string, o outcome) {
		t.Logf("%s: %d passes, %d steps", what, o.passes, o.steps)
	})
}

func BenchmarkAPassOverAMillionRanges(b *testing.B) {
	c := skewed(1000, 1_000_000)
	for b.Loop() {
		Next(c.View)
	}
}
