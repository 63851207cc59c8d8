package rebalance

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/rangekv/rangekv/kv"
)

const rangeBytes = 200 << 20

// cluster is a view that tests build, and carry plans out on.
type cluster struct {
	View
	racks int
	rand  *rand.Rand
}

// newCluster deals nodes out to racks or, with none, makes each a domain of its own.
func newCluster(seed uint64, nodes, racks int) *cluster {
	c := &cluster{Settings: kv.DefaultSettings(), Steady: true, Copies: 3, racks: racks, rand: rand.New(rand.NewPCG(seed, 0))}
	if racks > 0 {
		c.Settings.Survive = kv.RackLevel
	}
	c.join(nodes)
	return c
}

func (c *cluster) join(nodes int) {
	for range nodes {
		node := kv.Node{ID: kv.NodeID(len(c.Nodes) + 1), Weight: 1}
		if c.racks > 0 {
			node.Locality = kv.Locality(fmt.Sprint("rack=", len(c.Nodes)%c.racks))
		}
		c.Nodes = append(c.Nodes, Node{Node: node, State: kv.Live})
	}
}

// add appends a range, led by the first of its nodes.
func (c *cluster) add(bytes int64, nodes ...kv.NodeID) *Range {
	i := len(c.Ranges)
	desc := &kv.Descriptor{
		ID: kv.SystemRange + 1 + kv.RangeID(i), Span: kv.DefaultKeyspace.Span(fmt.Sprintf("%07d", i), fmt.Sprintf("%07d", i+1)),
		Epoch: 1, Replicas: make([]kv.Replica, len(nodes)), LastReplica: kv.ReplicaID(len(nodes)),
	}
	for j, node := range nodes {
		desc.Replicas[j] = kv.Replica{ID: kv.ReplicaID(j + 1), Node: node}
	}
	c.Ranges = append(c.Ranges, Range{Descriptor: desc, Leader: nodes[0], Bytes: bytes})
	return &c.Ranges[i]
}

// anyNodes draws distinct nodes from the first few.
func (c *cluster) anyNodes(count, among int) (nodes []kv.NodeID) {
	for len(nodes) < count {
		if id := kv.NodeID(1 + c.rand.IntN(among)); !slices.Contains(nodes, id) {
			nodes = append(nodes, id)
		}
	}
	return nodes
}

// scatter adds ranges on the first few nodes, with no regard to racks. They are
// smaller than rangeBytes by up to the given part.
func (c *cluster) scatter(ranges, among int, unequal float64) {
	for range ranges {
		c.add(int64(rangeBytes*(1-unequal*c.rand.Float64())), c.anyNodes(int(c.Settings.Replicas), among)...)
	}
}

func (c *cluster) up(id kv.NodeID) bool { return c.Nodes[id-1].State == kv.Live }

// elect replaces the leaders that are down.
func (c *cluster) elect() {
	for i := range c.Ranges {
		if r := &c.Ranges[i]; r.Leader == 0 || !c.up(r.Leader) {
			if r.Leader = 0; r.HasQuorum(c.up) {
				r.Leader = r.Replicas[slices.IndexFunc(r.Replicas, func(replica kv.Replica) bool { return c.up(replica.Node) })].Node
			}
		}
	}
}

// outcome is the way from a view to one that needs no step.
type outcome struct {
	passes, steps int
	bytes         int64
	last          *Plan
}

func (c *cluster) settle(t testing.TB) outcome {
	t.Helper()
	return c.settleBy(t, Next)
}

func (c *cluster) settleBy(t testing.TB, next func(View) *Plan) (o outcome) {
	t.Helper()
	for ; o.passes < 2000; o.passes++ {
		c.elect()
		if o.last = next(c.View); len(o.last.Steps) == 0 {
			return o
		}
		for _, step := range o.last.Steps {
			o.steps, o.bytes = o.steps+1, o.bytes+step.Bytes
		}
		c.Take(o.last.Steps)
	}
	t.Fatalf("planning does not end: %+v", o.last.Steps[0])
	return o
}

// held returns the bytes on each node, and their sum.
func (c *cluster) held() (bytes []float64, total float64) {
	bytes = make([]float64, len(c.Nodes))
	for _, r := range c.Ranges {
		for _, replica := range r.Replicas {
			bytes[replica.Node-1] += float64(r.Bytes)
			total += float64(r.Bytes)
		}
	}
	return bytes, total
}

// wantEven checks that the live nodes have all the bytes, each within a tenth, or one range, of its share.
func (c *cluster) wantEven(t testing.TB) {
	t.Helper()
	bytes, total := c.held()
	weight := 0.0
	for _, n := range c.Nodes {
		weight += n.Weight * float64(count(c.up(n.ID)))
	}
	for i, n := range c.Nodes {
		share := total * n.Weight * float64(count(c.up(n.ID))) / weight
		if math.Abs(bytes[i]-share) > max(share/10, rangeBytes) || share == 0 && bytes[i] > 0 {
			t.Fatalf("node %d holds %.1f ranges' worth, and its share is %.1f", n.ID, bytes[i]/rangeBytes, share/rangeBytes)
		}
	}
}

// grow adds nodes, and checks that they cost little more than their share of the bytes.
func (c *cluster) grow(t testing.TB, nodes int, next func(View) *Plan) outcome {
	t.Helper()
	c.join(nodes)
	o := c.settleBy(t, next)
	_, total := c.held()
	share := total * float64(nodes) / float64(len(c.Nodes))
	limit := 1.2 * share
	if share < 5*rangeBytes {
		limit += rangeBytes // a fifth of such a share is less than one range
	}
	if float64(o.bytes) > limit {
		t.Errorf("%.2f times the newcomers' share was moved", float64(o.bytes)/share)
	}
	return o
}

// tribulations take a cluster of twenty racks from a skewed start through the
// loss of a rack and the arrival of as many nodes again. Each ends even.
func tribulations(t *testing.T, nodes, ranges int, next func(View) *Plan, report func(string, outcome)) {
	t.Helper()
	c := skewed(nodes, ranges)
	ended := func(what string, o outcome) {
		t.Helper()
		report(what, o)
		if c.wantEven(t); o.last.UnmetCount+len(o.last.Short) > 0 {
			t.Fatalf("after %s, %d ranges are short and these unmet: %v", what, len(o.last.Short), o.last.Unmet)
		}
	}
	ended("a skewed start", c.settleBy(t, next))
	if err := c.Suppose(nil, []string{"rack=7"}); err != nil {
		t.Fatal(err)
	}
	ended("losing a rack", c.settleBy(t, next))
	ended("nodes joining", c.grow(t, nodes/c.racks, next))
}

// skewed leaves half the nodes empty, and a seventh of the ranges crowded into a rack.
func skewed(nodes, ranges int) *cluster {
	c := newCluster(1, nodes, 20)
	c.scatter(ranges, nodes/2, 0.5)
	return c
}
