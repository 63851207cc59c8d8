package sim

import (
	"bytes"
	"testing"
	"time"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rpc"
)

// A range whose leader the rebalancer does not know is never repaired.
func TestAnIdleRangeReportsToANewSystemLeaderDespiteTheOldOnesLateAnswer(t *testing.T) {
	c, client := stage(t, 2)
	var answers []Packet
	reported := false
	c.Intercept = func(p Packet) bool {
		reported = reported || p.From == 1 && bytes.Contains(p.Message, []byte(`"ranges"`))
		_, raft := p.Raft()
		held := !raft && p.From == 2 && p.To == 1 && p.Channel == rpc.DataChannel
		if held {
			answers = append(answers, p)
		}
		return held
	}
	// The range goes on reporting, unanswered, after its load has gone.
	client.Get(key)
	c.Run(20 * time.Second)
	answers, reported = nil, false
	c.RunUntil("it reports again", func() bool { return reported })
	c.Run(10 * time.Millisecond) // for the answer
	c.Heal()
	client.Lead(systemKey, 3)
	c.Run(200 * time.Millisecond) // for node 1 to hear of that
	for _, p := range answers {
		c.Deliver(p)
	}

	c.Run(5 * time.Second)
	expect(c, "the leader in the directory", client.Do(kv.Request{Op: kv.OpLookup, Key: Key(key)}).Routes[0].Leader, 1)
}
