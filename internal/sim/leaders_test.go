package sim

import (
	"strings"
	"testing"
	"time"

	"github.com/rangekv/rangekv/kv"
)

func (c *Cluster) leadersOf(keys []string) map[*Node]int {
	leaders := map[*Node]int{}
	for _, k := range keys {
		leaders[c.Leader(Key(k))]++
	}
	return leaders
}

func TestBusyLeadersSpreadAndGatherAgainWhenCalm(t *testing.T) {
	t.Parallel()
	c := New(t, Options{Seed: 1, Settings: map[string]string{"range.busy_rate": "20"}})
	client, keys, busy := c.NewClient(), strings.Split("abcdef", ""), true
	var read func(k string)
	read = func(k string) {
		if busy {
			client.Start(kv.Request{Op: kv.OpGet, Key: Key(k)})
			c.After(50*time.Millisecond, func() { read(k) })
		}
	}
	for _, k := range keys {
		client.Split(k)
		read(k)
	}
	c.Run(15 * time.Second)
	for _, n := range c.Nodes {
		expect(c, "busy ranges led by "+n.Addr, c.leadersOf(keys)[n], 2)
	}

	busy = false
	c.Run(15 * time.Second)
	expect(c, "nodes that lead after a short lull", len(c.leadersOf(keys)), 3)
	c.Run(25 * time.Second)
	expect(c, "ranges led by the oracle's node", c.leadersOf(keys)[c.Leader(systemKey)], len(keys))
}

func TestALeaderPlacedByHandIsLeftAlone(t *testing.T) {
	t.Parallel()
	c := New(t, Options{Seed: 1})
	client := c.NewClient()
	client.Split("m")
	client.Lead(Key(key), 2)
	client.Lead(systemKey, 3)
	c.Run(40 * time.Second)
	expect(c, "the leader that was not placed", c.Leader(Key("apple")).ID, 3)
	expect(c, "the leader that was", c.Leader(Key(key)).ID, 2)
}
