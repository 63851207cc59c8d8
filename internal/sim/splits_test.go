package sim

import (
	"strings"
	"testing"
	"time"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/rangekv/rangekv/change"
	"github.com/rangekv/rangekv/internal/host"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/replica"
)

// stallAtPublish starts a split at "m", whose publish node 1 proposes and does not apply.
func (c *Cluster) stallAtPublish() {
	c.Node(1).Ask(kv.Request{Op: kv.OpSplit, Key: Key("m")})
	c.awaitProposal(change.PublishSplit)
	c.Node(1).Stall(host.ApplyLane)
}

func TestASplitKeepsAVoteThatWasCastBeforeIt(t *testing.T) {
	c, client := stage(t, 1)
	voter := c.Node(3)
	voter.Stall(host.ApplyLane)
	client.Go(kv.Request{Op: kv.OpSplit, Key: Key("m")}, func(kv.Reply) {})
	packet, vote := c.catchRaft(func(p Packet, m replica.Message) bool {
		return p.From == 3 && m.Raft.GetType() == raftpb.MsgVoteResp && !m.Raft.GetReject()
	})
	c.Heal()
	voter.Unstall()
	client.Put(key, "new")
	c.CheckSettled()
	c.Isolate(1)
	voter.powerCycle()
	c.Node(2).Pause()
	c.Run(time.Second)

	rival := replica.Message{Range: vote.Range, Raft: &raftpb.Message{
		Type: raftpb.MsgVote.Enum(), From: new(uint64(2)), To: vote.Raft.From,
		Term: vote.Raft.Term, LogTerm: vote.Raft.Term, Index: new(uint64(1000)),
	}}
	c.Deliver(Packet{From: 2, To: 3, Channel: packet.Channel, Message: rival.Append(packet.Message[:1:1])})
	_, answer := c.catchRaft(func(_ Packet, m replica.Message) bool { return m.Raft.GetType() == raftpb.MsgVoteResp })
	expect(c, "a second vote in the term is refused", answer.Raft.GetReject(), true)
}

func TestAWriteQueuedBehindASplitIsReroutedAndAppliedOnce(t *testing.T) {
	c, client := stage(t, 3)
	c.stallAtPublish()
	write := client.Start(increment)
	c.Run(20 * time.Millisecond)
	c.Node(1).Unstall()
	expect(c, "the counter", write.Wait().Number, 1)
	expect(c, "the stored counter", client.Get("n"), "1")
	c.CheckSettled()
}

func TestAParentDoesNotServeTheHalfThatItIsLosing(t *testing.T) {
	c, _ := stage(t, 3)
	c.stallAtPublish()
	c.writeThroughSuccessor()
	expect(c, "the owner of the key on node 1", c.Node(1).status(key).ID, userRange)
	c.wantNoStaleRead(c.Node(1))
}

func TestAnAdmittedReadIsRedirectedIfItsKeysLeaveBeforeItRuns(t *testing.T) {
	c, client := stage(t, 3)
	c.Node(1).Stall(host.ReadLane)
	read := c.Node(1).Ask(scanAt(0))
	client.Split("m")
	c.Node(1).Unstall()
	c.wantCode(read.Wait(), kv.Redirect)
}

func TestOneKeyLargerThanARangeCausesNoSplitLoop(t *testing.T) {
	c, client := stage(t, 1, "range.max_bytes", "16KiB")
	client.overwrite(key, 100)
	expect(c, "ranges after many versions of one key", len(c.Node(1).Replicas()), 2)

	client.Put(key, strings.Repeat("x", 50_000))
	client.Put("quince", "small")
	c.wantUserRangesQuiet()
	expect(c, "ranges once the large key has a neighbour", len(c.Node(1).Replicas()), 3)
	expect(c, "the boundary", c.Node(1).status("quince").Span.Start, Key("quince"))
}

func TestASplitIsResumedAfterACrashInEachPhase(t *testing.T) {
	for phaseName, phase := range map[string]change.Phase{"planned": change.SplitPlanned, "published": change.Published} {
		for crashName, crash := range map[string]func(*Cluster){
			"leader": func(c *Cluster) { c.Node(1).powerCycle() }, "all nodes": (*Cluster).blackout,
		} {
			t.Run(phaseName+"/"+crashName, func(t *testing.T) {
				c, client := stage(t, 3)
				client.Put("apple", "left")
				// Nobody asks again, so only the replicated phase can finish it.
				c.Node(1).Ask(kv.Request{Op: kv.OpSplit, Key: Key("m")})
				c.RunUntil("the phase is reached", func() bool {
					state, _ := c.Node(1).State(userRange)
					return state.Change.Phase == phase
				})
				crash(c)
				c.RunUntilReady()
				c.CheckSettled()
				expect(c, "the boundary", c.Node(2).status(key).Span.Start, Key("m"))
				expect(c, "the values", client.Get("apple")+" "+client.Get(key), "left old")
			})
		}
	}
}
