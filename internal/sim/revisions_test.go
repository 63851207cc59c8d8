package sim

import (
	"math"
	"testing"
	"time"

	"github.com/rangekv/rangekv/internal/host"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rpc"
)

func (c *Cluster) skewClocks(by time.Duration) {
	for _, n := range c.Nodes {
		n.WallSkew += by
	}
}

func TestNoWriteLandsBeneathAFinishedRead(t *testing.T) {
	for name, readAt := range map[string]func(kv.Revision) kv.Request{"get": getAt, "scan": scanAt} {
		t.Run(name, func(t *testing.T) {
			c, client := stage(t, 3)
			c.Node(1).Stall(host.ApplyLane)
			write := c.Node(1).askPut("new")
			c.Run(200 * time.Millisecond)
			at := client.revision()
			read := client.Start(readAt(at))
			c.Run(200 * time.Millisecond)
			c.Node(1).Unstall()
			expect(c, "the write is stamped below the read", write.Wait().Revision < at, true)
			expect(c, "the first read", string(read.Wait().Value), string(client.Do(readAt(at)).Value))
		})
	}
}

func TestAStampIsVoidOnceItsTermHasEnded(t *testing.T) {
	c, client := stage(t, 3)
	write := c.Node(1).askPut("new")
	var stamps []Packet
	c.Intercept = func(p Packet) bool {
		_, raft := p.Raft()
		held := !raft && p.To == 1 && p.Channel == rpc.DataChannel
		if held {
			stamps = append(stamps, p)
		}
		return held
	}
	c.Run(20 * time.Millisecond)
	c.Isolate(1)
	at := c.successor().Ask(kv.Request{Op: kv.OpNow}).Wait().Revision
	expect(c, "the read", string(c.successor().Ask(getAt(at)).Wait().Value), "old")

	c.RunUntil("node 1 steps down", func() bool { return !c.Node(1).status(key).Leading })
	for _, p := range stamps {
		c.Deliver(p)
	}
	c.Heal()
	c.RunUntilReady()
	client.Lead(Key(key), 1)
	write.Wait()
	expect(c, "the same read again", string(client.Do(getAt(at)).Value), "old")
}

func TestRevisionsRiseAsTheOracleMovesAndClocksJump(t *testing.T) {
	c, client := stage(t, 1)
	last := client.revision()
	for i, jump := range []time.Duration{-time.Hour, 2 * time.Hour, -time.Minute, 0} {
		c.skewClocks(jump)
		c.Run(time.Second)
		client.Lead(systemKey, kv.NodeID(2-i%2))
		next := client.revision()
		if next <= last {
			c.Failf("revision %d follows %d", next, last)
		}
		last = next
	}
}

func TestADeposedOracleIssuesNothing(t *testing.T) {
	c, _ := stage(t, 3)
	now := kv.Request{Op: kv.OpNow}
	c.Node(3).Pause()
	c.Isolate(3)
	c.wantCode(c.Node(1).Ask(now).Wait(), kv.OK)
	c.Node(3).Resume()
	late := c.Node(3).Ask(now)
	c.Run(time.Second)
	expect(c, "the old oracle has answered", late.Done, false)
}

func TestWritesOnDifferentNodesAreStampedInTheOrderTheyHappen(t *testing.T) {
	c, client := stage(t, 3)
	client.Split("m")
	client.Lead(Key(key), 2)
	client.Put(key, "old")
	at := c.Node(3).Ask(kv.Request{Op: kv.OpNow}).Wait().Revision
	first, second := client.Put("apple", "new"), client.Put(key, "new")
	if at >= first || first >= second {
		c.Failf("a snapshot and two later writes have revisions %d, %d and %d", at, first, second)
	}
	expect(c, "the snapshot's value", string(client.Do(getAt(at)).Value), "old")
}

func TestAReadInTheFutureIsRefused(t *testing.T) {
	c, client := stage(t, 3)
	future := client.revision() + kv.Revision(time.Minute)
	c.wantCode(client.Start(getAt(future)).Wait(), kv.Invalid)
	c.wantCode(client.Start(scanAt(math.MaxUint64)).Wait(), kv.Invalid)
}

func TestOneClockAYearAheadExpiresNothing(t *testing.T) {
	c, client := stage(t, 3)
	before := client.revision()
	client.Put(key, "new")
	c.Node(3).WallSkew = 365 * 24 * time.Hour
	c.Run(5 * time.Second)
	expect(c, "the old value", string(client.Do(getAt(before)).Value), "old")
	if passed := time.Duration(client.revision() - before); passed > 10*time.Second {
		c.Failf("cluster time moved on by %v", passed)
	}
}

func TestALeaderCutOffFromTheOracleReachesItThroughAThirdNode(t *testing.T) {
	c, _ := stage(t, 3)
	c.Cut(1, 3)
	c.Run(time.Second)
	c.wantCode(c.Node(1).askPut("new").Wait(), kv.OK)
	expect(c, "the oracle", c.Leader(systemKey).ID, 3)
}

func TestTheOracleNeedsNoClockOfALearner(t *testing.T) {
	c, client := stageSpare(t)
	c.Isolate(2)
	c.Run(15 * time.Second)
	c.Node(3).Ask(moveOrder(systemKey, 2, 4))
	c.RunUntil("node 4 is a learner", func() bool {
		status, _ := c.Node(3).Replica(kv.Point{Key: systemKey})
		return len(status.Replicas) == 4
	})
	c.Isolate(4)
	for range 14 {
		start := c.Now()
		if client.Put(key, "new"); c.Now()-start > 2*time.Second {
			t.Fatalf("a put took %v", c.Now()-start)
		}
		c.Run(time.Second)
	}
}
