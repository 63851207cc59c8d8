package sim

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/rangekv/rangekv/internal/host"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/replica"
)

// leading counts the ranges that the nodes which are up lead, and says whether
// the system range is among them.
func (c *Cluster) leading() (ranges int, system bool) {
	for _, n := range c.Nodes {
		for _, status := range n.Replicas() {
			if status.Leading {
				ranges, system = ranges+1, system || status.ID == kv.SystemRange
			}
		}
	}
	return ranges, system
}

// Simulated work takes no time, so this holds the pace, and not the lost leases
// that a real node would suffer without it.
func TestElectionsArePacedAndTheSystemRangeGoesFirst(t *testing.T) {
	const splits, burst = 400, 260
	c, client := stage(t, 1)
	for i := range splits {
		client.Split(fmt.Sprintf("key%03d", i))
	}
	c.Run(time.Second)
	ranges, _ := c.leading()

	// With one of three nodes down, an election asks one peer that is up.
	began := map[kv.NodeID][]time.Duration{}
	elections := 0
	c.interceptRaft(func(p Packet, m replica.Message) bool {
		if m.Raft.GetType() == raftpb.MsgPreVote && p.To != 1 {
			began[p.From], elections = append(began[p.From], c.Now()), elections+1
		}
		return false
	})
	c.Node(1).Kill()
	c.RunUntil("the system range has a leader", func() bool { _, system := c.leading(); return system })
	beforeSystem := elections
	c.Run(time.Second)

	led, _ := c.leading()
	expect(c, "ranges with a leader a second later", led, ranges)
	expect(c, "an election was seen for each range", elections >= ranges, true)
	for _, n := range c.Nodes {
		for i, at := range began[n.ID] {
			// Half a tick holds all that one tick began, and nothing of the next.
			if count, _ := slices.BinarySearch(began[n.ID][i:], at+host.TickEvery/2); count > burst {
				c.Failf("node %d began %d elections in one tick, want at most %d", n.ID, count, burst)
			}
		}
	}
	if beforeSystem > burst {
		c.Failf("%d elections began before the system range had a leader, want at most %d", beforeSystem, burst)
	}
}
