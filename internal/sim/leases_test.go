package sim

import (
	"testing"
	"time"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/rangekv/rangekv/internal/host"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/replica"
	"github.com/rangekv/rangekv/rpc"
)

func TestALeaderWithALeaseReadsAlone(t *testing.T) {
	c, _ := stage(t, 3)
	c.Isolate(1)
	expect(c, "the value", string(c.Node(1).Ask(getAt(0)).Wait().Value), "old")
}

func TestALeaseDoesNotOutliveAPause(t *testing.T) {
	c, _ := stage(t, 3)
	var answers []Packet
	c.Intercept = func(p Packet) bool {
		held := p.To == 1 && p.Channel == rpc.BeatChannel
		if held {
			answers = append(answers, p)
		}
		return held
	}
	c.Run(150 * time.Millisecond)
	c.Node(1).Pause()
	c.Isolate(1)
	c.writeThroughSuccessor()

	for _, p := range answers {
		c.Deliver(p)
	}
	c.Node(1).Resume()
	c.Run(time.Millisecond)
	c.wantNoStaleRead(c.Node(1))
}

func TestALeaseDoesNotOutliveATransfer(t *testing.T) {
	for name, delay := range map[string]time.Duration{"under way": 0, "abandoned": time.Second} {
		t.Run(name, func(t *testing.T) {
			c, _ := stage(t, 3)
			term := c.Node(1).status(key).Term
			c.Node(1).Ask(kv.Request{Op: kv.OpLead, Key: Key(key), Node: 2})
			order, _ := c.catchRaft(func(_ Packet, m replica.Message) bool { return m.Raft.GetType() == raftpb.MsgTimeoutNow })
			c.Run(delay)
			if c.Node(1).status(key).Term > term {
				// It may serve again, since a new term voids the order.
				c.Deliver(order)
				c.Run(time.Second)
				expect(c, "the leader", c.Leader(Key(key)).ID, 1)
				return
			}
			c.deafen(1)
			c.Deliver(order)
			c.writeThroughSuccessor()
			c.wantNoStaleRead(c.Node(1))
		})
	}
}

func TestARestartedFollowerKeepsItsPromise(t *testing.T) {
	c, _ := stage(t, 2, "node.lease", "5s")
	c.Cut(1, 2)
	c.Run(6 * time.Second)
	c.Cut(1, 3)
	c.Node(3).powerCycle()
	c.writeThroughSuccessor()
	c.wantNoStaleRead(c.Node(1))
}

func TestAFollowerCutOffFromItsLeaderCannotDeposeIt(t *testing.T) {
	c, _ := stage(t, 3)
	before := c.Node(1).status(key).Term
	c.Cut(1, 2)
	c.Run(5 * time.Second)
	expect(c, "the term that node 3 follows", c.Node(3).status(key).Term, before)
}

func TestNodeHeartbeatsDoNotRenewADeposedLeadersLease(t *testing.T) {
	c, _ := stage(t, 3)
	c.deafen(1)
	c.Node(1).Pause()
	c.writeThroughSuccessor()
	c.Node(1).Resume()
	c.Run(time.Second)
	expect(c, "the nodes that support node 1", c.Node(1).Host.Gauges().PeersUp, 2)
	expect(c, "node 1 believes that it leads", c.Node(1).status(key).Leading, true)
	c.wantNoStaleRead(c.Node(1))
}

func TestANewLeaderAppliesItsPredecessorsWritesBeforeItReads(t *testing.T) {
	c, client := stage(t, 1)
	c.Node(2).Stall(host.ApplyLane)
	c.Node(3).Stall(host.ApplyLane)
	client.Put(key, "new")
	c.Node(1).Kill()
	leader := c.successor()
	c.Run(50 * time.Millisecond)
	c.wantNoStaleRead(leader)
	c.Node(2).Unstall()
	c.Node(3).Unstall()
	expect(c, "the value", client.Get(key), "new")
}

func TestAnIdleRangeElectsTheFollowerWithTheLongerLog(t *testing.T) {
	c, client := stage(t, 3)
	c.Isolate(2)
	client.Put(key, "new")
	c.Run(5 * time.Second)
	c.Heal()
	c.Isolate(1)
	elected := c.Within(1500*time.Millisecond, func() bool { return c.Node(3).status(key).Leading })
	expect(c, "node 3 is elected promptly", elected, true)
}

func TestIdleRangesSendNoRaftMessages(t *testing.T) {
	c, client := stage(t, 1)
	for _, k := range []string{"c", "f", "m"} {
		client.Split(k)
		client.Put(k, "v")
	}
	c.wantUserRangesQuiet()
}
