package sim

import (
	"maps"
	"slices"
	"time"

	"github.com/rangekv/rangekv/internal/history"
	"github.com/rangekv/rangekv/internal/host"
	"github.com/rangekv/rangekv/kv"
)

// A fault does something to a cluster, and returns how to undo it.
type fault func(c *Cluster) (undo func())

var faults = map[string]fault{
	"kill": func(c *Cluster) func() {
		n := c.anyNode()
		n.Kill()
		return n.Start
	},
	"power loss": func(c *Cluster) func() {
		n := c.anyNode()
		n.LosePower()
		return n.Start
	},
	"blackout": func(c *Cluster) func() {
		for _, n := range c.Nodes {
			n.LosePower()
		}
		return func() {
			for _, n := range c.Nodes {
				c.After(c.Between(0, time.Second), n.Start)
			}
		}
	},
	"pause": func(c *Cluster) func() {
		n := c.anyNode()
		n.Pause()
		return n.Resume
	},
	"isolation": func(c *Cluster) func() {
		c.Isolate(c.anyNode().ID)
		return func() { clear(c.cut) }
	},
	"cut link": func(c *Cluster) func() {
		if a, b := c.anyNode().ID, c.anyNode().ID; a != b {
			if c.CutOneWay(a, b); c.Rand.IntN(2) == 0 {
				c.CutOneWay(b, a)
			}
		}
		return func() { clear(c.cut) }
	},
	"bad network": func(c *Cluster) func() {
		c.Loss, c.Repeats, c.Strays = c.Rand.Float64()/5, c.Rand.Float64()/5, c.Rand.Float64()/5
		return func() { c.Loss, c.Repeats, c.Strays = 0, 0, 0 }
	},
	"hung lane": func(c *Cluster) func() {
		n := c.anyNode()
		n.Stall(host.Lane(c.Rand.IntN(int(host.Lanes))))
		return n.Unstall
	},
	"slow disk": func(c *Cluster) func() {
		n := c.anyNode()
		n.DiskDelay = c.Between(time.Millisecond, 100*time.Millisecond)
		return func() { n.DiskDelay = usualDiskDelay }
	},
	"clocks": func(c *Cluster) func() {
		n := c.anyNode()
		n.SetClockRate(0.9 + 0.2*c.Rand.Float64())
		n.WallSkew = c.Between(0, 20*time.Second) - 10*time.Second
		return func() { n.WallSkew = 0 }
	},
}

func (c *Cluster) anyNode() *Node { return c.Nodes[c.Rand.IntN(len(c.Nodes))] }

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
	shapes := []Options{{Nodes: 3}, {Nodes: 3}, {Nodes: 4}, {Nodes: 5, Replicas: 5}}
	options := shapes[seed%uint64(len(shapes))]
	options.Seed, options.Settings = seed, map[string]string{"range.max_bytes": "16KiB", "history": "1s"}
	c := New(t, options)
	defer c.Close()
	outcome := Outcome{Events: map[string]int{}}
	w := c.StartWorkload(Load{
		Clients: 1 + c.Rand.IntN(3), Callers: 6, Groups: 6, Padding: c.Rand.IntN(3000), Think: c.Between(5*time.Millisecond, 80*time.Millisecond),
	})
	end := c.now + c.Between(10*time.Second, 30*time.Second)
	c.changeRanges(end, w.Groups, outcome.Events)
	c.injectFaults(end, outcome.Events)
	c.Run(end + longestFault + time.Second - c.now)
	c.RunUntilReady()
	w.Finish()
	c.CheckSettled()
	outcome.Counts, outcome.Trace, outcome.Simulated = w.Counts(), c.Trace(), c.now
	return outcome
}

const longestFault = 4 * time.Second

func (c *Cluster) injectFaults(end time.Duration, events map[string]int) {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(faults)) {
		if c.Rand.IntN(2) == 0 {
			names = append(names, name)
		}
	}
	for at := c.now; len(names) > 0; {
		if at += c.Between(0, 3*time.Second); at > end {
			return
		}
		name := names[c.Rand.IntN(len(names))]
		c.After(at-c.now, func() {
			events[name]++
			c.After(c.Between(0, longestFault), faults[name](c))
		})
	}
}

// changeRanges has an operator split ranges and move leaders until end. What
// the operator is told does not matter.
func (c *Cluster) changeRanges(end time.Duration, groups int, events map[string]int) {
	operator := c.NewClient()
	operator.Timeout = 2 * time.Second
	for at := c.now; at < end; at += c.Between(0, 2*time.Second) {
		request := kv.Request{Op: kv.OpSplit, Key: Key(history.Key(c.Rand.IntN(groups), c.Rand.IntN(history.GroupKeys)))}
		name := "split"
		if roll := c.Rand.IntN(5); roll < 3 {
			name, request.Op, request.Node = "lead", kv.OpLead, c.anyNode().ID
			if roll == 0 {
				request.Key = kv.SystemKeyspace.Key("")
			}
		}
		c.After(at-c.now, func() {
			operator.Go(request, func(reply kv.Reply) {
				if reply.Code == kv.OK {
					events[name]++
				}
			})
		})
	}
}
