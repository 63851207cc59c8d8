package sim

import (
	"slices"
	"testing"
	"time"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/rangekv/rangekv/internal/host"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/replica"
)

// sees reports whether, by what the node has applied, another has a role in the key's range.
func (n *Node) sees(other *Node, role kv.Role) bool {
	status := n.status(key)
	member, ok := status.ReplicaOn(other.ID)
	return ok && member.Role == role
}

func TestALeaderDemotedByAnEntryItInheritedReleasesItsFollowers(t *testing.T) {
	c, client := stage(t, 2)
	first, outgoing, incoming := c.Node(1), c.Node(3), c.AddNode("")
	c.Run(2 * time.Second)
	c.NewClient().Start(moveOrder(Key(key), outgoing.ID, incoming.ID))
	c.RunUntil("the group is joint", func() bool { return first.sees(outgoing, kv.Outgoing) })

	// All get the entry that leaves the joint state, but it does not commit, and
	// only the outgoing replica can stand.
	c.interceptRaft(func(p Packet, m replica.Message) bool {
		return m.Range == userRange && (p.To == first.ID || m.Raft.GetType() == raftpb.MsgPreVote && p.From != outgoing.ID)
	})
	c.Run(50 * time.Millisecond)
	first.Kill()
	expect(c, "the successor", c.successor().ID, outgoing.ID)
	c.Heal()
	c.RunUntil("it is demoted", func() bool { return outgoing.sees(outgoing, kv.Learner) })
	expect(c, "it leads", outgoing.status(key).Leading, false)

	// No request may prompt the election.
	c.RunUntil("a voter leads", func() bool { return c.Leader(Key(key)) != nil })
	expect(c, "the key", client.Get(key), "old")
}

func TestALoneVoterLearnsItsLostCommitIndexFromARefusal(t *testing.T) {
	t.Parallel()
	c := New(t, Options{Seed: 1, Replicas: 1, Settings: map[string]string{"rebalance.paused": "true"}})
	client := c.NewClient()
	client.Put(key, "old")
	outgoing := c.Leader(Key(key))
	incoming := c.Nodes[slices.IndexFunc(c.Nodes, func(n *Node) bool { return n != outgoing && n != c.Leader(systemKey) })]
	c.NewClient().Start(moveOrder(Key(key), outgoing.ID, incoming.ID))
	c.RunUntil("the new leader has left the joint state", func() bool { return incoming.sees(outgoing, kv.Learner) })

	// Its next entry reaches the demoted replica, and not its own disk.
	incoming.Stall(host.LogLane)
	c.Run(50 * time.Millisecond)
	expect(c, "the old replica knows that it is demoted", outgoing.sees(outgoing, kv.Learner), true)
	incoming.powerCycle()
	c.Run(50 * time.Millisecond) // to apply what it knows to be committed
	expect(c, "the new one is back in the joint state", incoming.sees(outgoing, kv.Outgoing), true)

	c.RunUntil("it leads again", func() bool { return c.Leader(Key(key)) == incoming })
	expect(c, "the key", client.Get(key), "old")
	c.CheckSettled()
}

func TestMovingALeadersReplicaHoldsNoWriteUp(t *testing.T) {
	t.Parallel()
	c := New(t, Options{Seed: 1, Nodes: 4, Settings: map[string]string{"rebalance.paused": "true"}})
	client := c.NewClient()
	client.Lead(Key(key), 1)
	// The new replica hears that it is to lead before it has applied its own promotion.
	c.Node(4).DiskDelay = 5 * time.Millisecond
	move := client.Start(kv.Request{Op: kv.OpMove, Key: Key(key), Value: kv.JSON(kv.Order{From: 1, To: 4})})
	for !move.Done || c.Leader(Key(key)) != c.Node(4) {
		began := c.Now()
		client.Put(key, "new")
		expect(c, "a write waited over 100 ms", c.Now()-began > 100*time.Millisecond, false)
	}
}

func TestANodeIsNotRemovedWhileAMoveMakesItARangesOnlyVoter(t *testing.T) {
	// The system range does not hear from the range's leader, which does not hear of the decommission.
	for name, silent := range map[string]bool{"it is silent too": true, "it is heard": false} {
		t.Run(name, func(t *testing.T) {
			c := New(t, Options{Seed: 1, Replicas: 1})
			client, system := c.NewClient(), c.Leader(systemKey)
			client.Put(key, "old")
			others := slices.DeleteFunc(slices.Clone(c.Nodes), func(n *Node) bool { return n == system })
			from, leaving := others[0], others[1]
			if holder := c.Leader(Key(key)); holder != from {
				client.Do(moveOrder(Key(key), holder.ID, from.ID))
			}
			c.Run(3 * time.Second)
			c.Intercept = func(p Packet) bool {
				return p.From == system.ID && p.To != 0 && c.Node(p.To) != system || p.To == system.ID && (p.From == from.ID || silent && p.From == leaving.ID)
			}
			client.Do(kv.Request{Op: kv.OpDecommission, Value: kv.JSON(kv.Decommission{Node: leaving.ID})})
			client.Start(moveOrder(Key(key), from.ID, leaving.ID))
			c.RunUntil("it leads the range", func() bool { return c.Leader(Key(key)) == leaving })
			c.Run(5 * time.Second)
			c.Heal()
			c.Run(5 * time.Second)
			expect(c, "the key", client.Get(key), "old")
		})
	}
}
