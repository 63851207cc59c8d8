package sim

import (
	"testing"
	"time"

	"github.com/rangekv/rangekv/kv"
)

// incrementUnheard starts an increment of "n", and returns once it has applied.
// Its replies are lost until DropReplies is called again.
func (cl *Client) incrementUnheard() (write *Pending, lost kv.Reply) {
	cl.DropReplies(func(_ kv.NodeID, reply kv.Reply) bool {
		if reply.Number != 0 {
			lost = reply
		}
		return reply.Number != 0
	})
	write = cl.Start(increment)
	cl.cluster.RunUntil("the reply is lost", func() bool { return lost.Number != 0 })
	return write, lost
}

func TestARetryGetsTheFirstResult(t *testing.T) {
	for name, event := range map[string]func(*Cluster){
		"from the same leader": func(*Cluster) {},
		"from a new leader":    func(c *Cluster) { c.Node(1).Kill() },
		"after a blackout":     (*Cluster).blackout,
		"after a split":        func(c *Cluster) { c.NewClient().Split("m") },
	} {
		t.Run(name, func(t *testing.T) {
			c, client := stage(t, 3)
			write, first := client.incrementUnheard()
			event(c)
			client.DropReplies(nil)
			reply := write.Wait()
			expect(c, "the revision", reply.Revision, first.Revision)
			expect(c, "the result", reply.Number, 1)
			expect(c, "the stored counter", client.Get("n"), "1")
		})
	}
}

func TestARetryOlderThanItsRecordIsNotAppliedAgain(t *testing.T) {
	c, client := stage(t, 1)
	client.Timeout = time.Minute
	write, _ := client.incrementUnheard()
	c.skewClocks(time.Hour)
	c.wantCode(write.Wait(), kv.UnknownOutcome)
	client.DropReplies(nil)
	expect(c, "the stored counter", client.Get("n"), "1")
}

func TestAWriteFailsOnlyIfItCannotHaveApplied(t *testing.T) {
	c, client := stage(t, 1)
	client.Timeout = 2 * time.Second
	unheard, _ := client.incrementUnheard()
	c.Close()
	c.wantCode(unheard.Wait(), kv.UnknownOutcome)
	c.wantCode(client.Start(increment).Wait(), kv.Unavailable)
	c.blackout()
	expect(c, "the stored counter", c.NewClient().Get("n"), "1")
}

func TestCallsWithShortDeadlinesGetPastAHungLeader(t *testing.T) {
	c, client := stage(t, 3)
	client.Timeout = 100 * time.Millisecond
	c.Node(1).Pause()
	for deadline := c.Now() + 2*time.Second; client.Start(getAt(0)).Wait().Code != kv.OK; {
		if c.Now() > deadline {
			c.Failf("calls still fail, though node %d leads", c.successor().ID)
		}
	}
}

func TestAClientReachesALeaderThroughAnotherNode(t *testing.T) {
	c, client := stage(t, 3)
	client.Block(1, true)
	client.Put(key, "new")
	expect(c, "the value", client.Get(key), "new")
	expect(c, "the leader", c.Leader(Key(key)).ID, 1)
}

func TestServiceReturnsAfterAHungOracleAndAColdStartInAnyOrder(t *testing.T) {
	c, client := stage(t, 3)
	c.Node(3).Pause()
	client.Put(key, "new")
	for _, order := range [][]kv.NodeID{{1, 2, 3}, {1, 3, 2}, {2, 1, 3}, {2, 3, 1}, {3, 1, 2}, {3, 2, 1}} {
		c.Close()
		for _, id := range order {
			c.Node(id).Start()
			c.Run(700 * time.Millisecond)
		}
		c.NewClient().Do(increment)
	}
	expect(c, "the counter", client.Get("n"), "6")
}
