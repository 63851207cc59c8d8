package sim

import (
	"strings"
	"testing"
	"time"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rpc"
)

func TestDataThatBacksUpCausesNoElection(t *testing.T) {
	c, client := stage(t, 1)
	before := c.Node(1).status(key).Term
	c.Intercept = func(p Packet) bool {
		if p.Channel == rpc.BeatChannel {
			return false
		}
		c.After(time.Second, func() { c.Deliver(p) })
		return true
	}
	client.Put(key, "new")
	c.Heal()
	c.Run(3 * time.Second)
	expect(c, "the term", c.Node(1).status(key).Term, before)
}

func TestAFloodOfLargeValuesTravelsInBoundedMessages(t *testing.T) {
	c, _ := stage(t, 1)
	largest := 0
	c.Intercept = func(p Packet) bool {
		largest = max(largest, len(p.Message))
		return false
	}
	var writes []*Pending
	for range 16 {
		writes = append(writes, c.Node(1).askPut(strings.Repeat("x", 256<<10)))
	}
	for _, write := range writes {
		c.wantCode(write.Wait(), kv.OK)
	}
	if largest > 2<<20 {
		c.Failf("a message had %d bytes", largest)
	}
}
