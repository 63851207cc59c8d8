package sim

import (
	"maps"
	"strings"
	"testing"
	"time"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/rangekv/rangekv/internal/host"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/replica"
)

func TestAcknowledgedWritesSurviveABlackout(t *testing.T) {
	t.Parallel()
	for _, nodes := range []int{1, 3} {
		c := New(t, Options{Seed: 1, Nodes: nodes})
		client := c.NewClient()
		for _, value := range []string{"1", "2", "3"} {
			client.Put(key, value)
			c.blackout()
			expect(c, "the value", client.Get(key), value)
		}
	}
}

func TestPowerLossAtEachStepOfAWriteLeavesReplicasEqual(t *testing.T) {
	c, client := stage(t, 1)
	for step := range 45 {
		write := client.Start(increment)
		c.runEvents(step)
		c.Node(3).powerCycle()
		expect(c, "the counter", write.Wait().Number, int64(step+1))
		c.RunUntilReady()
		c.CheckSettled()
	}
}

func TestVotesAreDurableBeforeTheyAreSent(t *testing.T) {
	for _, kind := range []raftpb.MessageType{raftpb.MsgVote, raftpb.MsgVoteResp} {
		t.Run(kind.String(), func(t *testing.T) {
			c, _ := stage(t, 3)
			c.Node(1).Kill()
			p, m := c.catchRaft(func(_ Packet, m replica.Message) bool { return m.Raft.GetType() == kind })
			sender := c.Node(p.From)
			sender.powerCycle()

			view := sender.Store.Checkpointed()
			defer view.Close()
			hard := maps.Collect(view.HardStates())[m.Range]
			expect(c, "the stored term", hard.Term, m.Raft.GetTerm())
			expect(c, "a vote is stored", hard.Vote != 0, true)
		})
	}
}

func TestOneLogWriteAcknowledgesManyRanges(t *testing.T) {
	c, client := stage(t, 1)
	keys := strings.Split("abcdefghijkl", "")
	for _, k := range keys {
		client.Split(k)
	}
	c.Run(time.Second)
	c.Node(3).Stall(host.LogLane)
	for _, k := range keys {
		client.Put(k, "v")
	}

	// Acknowledgements leave when a write of the log has been synced.
	ranges, syncs := map[kv.RangeID]bool{}, map[time.Duration]bool{}
	c.interceptRaft(func(p Packet, m replica.Message) bool {
		if p.From == 3 && m.Range != kv.SystemRange && m.Raft.GetType() == raftpb.MsgAppResp {
			ranges[m.Range], syncs[c.Now()] = true, true
		}
		return false
	})
	c.Node(3).Unstall()
	c.RunUntil("every range is acknowledged", func() bool { return len(ranges) == len(keys) })
	if len(syncs) > 2 {
		c.Failf("%d ranges took %d syncs, want the one that hung and one more", len(keys), len(syncs))
	}
}

func (n *Node) logBytes() (total int) {
	view := n.Store.Checkpointed()
	defer view.Close()
	for _, size := range view.LogOutline(userRange, 0) {
		total += size
	}
	return total
}

func TestEveryReplicaTruncatesItsLog(t *testing.T) {
	c, client := stage(t, 1)
	client.overwrite(key, 400)
	c.Run(time.Second)
	for _, n := range c.Nodes {
		if size := n.logBytes(); size > 150_000 {
			c.Failf("node %d keeps %d bytes of log after 400 kB of writes", n.ID, size)
		}
	}
}
