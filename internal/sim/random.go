package sim

import (
	"time"

	"github.com/rangekv/rangekv/internal/history"
	"github.com/rangekv/rangekv/kv"
)

// Outcome sums up a random run.
type Outcome struct {
	history.Counts
	Trace     uint64
	Simulated time.Duration
	// Events counts the faults and changes, by name.
	Events map[string]int
}

// RandomRun draws a cluster, a load and a subset of the faults from a seed, and
// runs them while ranges change. It then ends the faults, and fails the test
// unless the history is linearizable and the cluster settles with equal replicas.
func RandomRun(t T, seed uint64) Outcome {
	t.Helper()
	shapes := []Options{
		{Nodes: 3}, {Nodes: 4}, {Nodes: 5}, {Nodes: 4}, {Nodes: 6, Replicas: 5},
		{Nodes: 6, Localities: []kv.Locality{"rack=a", "rack=b", "rack=c", "rack=a", "rack=b", "rack=c"}}, {Nodes: 3, Replicas: 1},
	}
	options := shapes[seed%uint64(len(shapes))]
	options.Seed, options.Settings = seed, map[string]string{
		"range.max_bytes": "16KiB", "history": "1s", "node.dead_after": "3s",
		"range.cool_after": []string{"2s", "5m"}[seed/7%2], "range.busy_rate": []string{"40", "1000", "1000"}[seed%3],
	}
	c := New(t, options)
	defer c.Close()
	outcome := Outcome{Events: map[string]int{}}
	w := c.StartWorkload(Load{
		Clients: 1 + c.Rand.IntN(3), Callers: 6, Groups: 6, Padding: c.Rand.IntN(3000), Think: c.Between(5*time.Millisecond, 80*time.Millisecond),
	})
	end := c.now + c.Between(10*time.Second, 30*time.Second)
	c.changeRanges(end, w.Groups, outcome.Events)
	c.changeNodes(end, outcome.Events)
	c.injectFaults(end, outcome.Events)
	c.Run(end + longestFault + time.Second - c.now)
	c.RunUntilReady()
	w.Finish()
	c.CheckSettled()
	outcome.Counts, outcome.Trace, outcome.Simulated = w.Counts(), c.Trace(), c.now
	return outcome
}

// changeRanges has an operator split, merge, move and lead until end. What the
// operator is told does not matter.
func (c *Cluster) changeRanges(end time.Duration, groups int, events map[string]int) {
	operator := c.NewClient()
	operator.Timeout = 2 * time.Second
	for at := c.now; at < end; at += c.Between(0, time.Second) {
		c.After(at-c.now, func() {
			name, request := c.anyOrder(Key(history.Key(c.Rand.IntN(groups), c.Rand.IntN(history.GroupKeys))))
			operator.Go(request, func(reply kv.Reply) {
				if reply.Code == kv.OK {
					events[name]++
				}
			})
		})
	}
}

func (c *Cluster) anyOrder(key string) (name string, request kv.Request) {
	roll := c.Rand.IntN(12)
	if roll < 5 && c.Rand.IntN(4) == 0 {
		key = kv.SystemKeyspace.Key("")
	}
	holder := c.anyNode()
	r, held := holder.Replica(kv.Point{Key: key})
	switch {
	case roll < 2 || roll < 5 && !held:
		return "lead", kv.Request{Op: kv.OpLead, Key: key, Node: c.anyNode().ID}
	case roll < 5:
		move := kv.Move{From: holder.ID, To: c.anyNode().ID}
		return "move", kv.Request{Op: kv.OpMove, Key: key, Value: kv.JSON(kv.Order{Move: move})}
	case roll < 8 && held:
		return "merge", kv.Request{Op: kv.OpMerge, Key: key, End: r.Span.End + "\x00"}
	case roll < 9:
		return "cancel", kv.Request{Op: kv.OpCancel, Key: key}
	case roll < 11:
		return "placed split", kv.Request{Op: kv.OpSplit, Key: key, Node: c.anyNode().ID}
	default:
		return "split", kv.Request{Op: kv.OpSplit, Key: key}
	}
}

// changeNodes may have a node join before end, and another be decommissioned.
func (c *Cluster) changeNodes(end time.Duration, events map[string]int) {
	if c.Rand.IntN(2) == 0 {
		c.After(c.Between(0, end-c.now), func() { c.GoAddNode(c.anyNode().Locality, func(*Node) { events["join"]++ }) })
	}
	if c.Rand.IntN(3) == 0 {
		c.After(c.Between(0, end-c.now), func() {
			request := kv.Request{Op: kv.OpDecommission, Value: kv.JSON(kv.Decommission{Node: c.anyNode().ID})}
			c.NewClient().Go(request, func(reply kv.Reply) {
				if reply.Code == kv.OK {
					events["decommission"]++
				}
			})
		})
	}
}
