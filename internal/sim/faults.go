package sim

import (
	"maps"
	"slices"
	"time"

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
	"failing disk": func(c *Cluster) func() {
		n := c.anyNode()
		n.failing = c.Rand.Float64() / 20
		return func() { n.failing = 0 }
	},
	"full disk": func(c *Cluster) func() {
		n := c.anyNode()
		n.SetDisk(kv.Disk{Free: c.Rand.Int64N(1 << 30), Capacity: 20 << 30})
		return func() { n.SetDisk(kv.Disk{}) }
	},
	"clocks": func(c *Cluster) func() {
		n := c.anyNode()
		n.SetClockRate(0.9 + 0.2*c.Rand.Float64())
		n.WallSkew = c.Between(0, 20*time.Second) - 10*time.Second
		return func() { n.WallSkew = 0 }
	},
}

func (c *Cluster) anyNode() *Node { return c.Nodes[c.Rand.IntN(len(c.Nodes))] }

const longestFault = 2500 * time.Millisecond

func (c *Cluster) injectFaults(end time.Duration, events map[string]int) {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(faults)) {
		if c.Rand.IntN(2) == 0 {
			names = append(names, name)
		}
	}
	for at := c.now; len(names) > 0; {
		if at += c.Between(0, 1500*time.Millisecond); at > end {
			return
		}
		name := names[c.Rand.IntN(len(names))]
		c.After(at-c.now, func() {
			events[name]++
			c.After(c.Between(0, longestFault), faults[name](c))
		})
	}
}

// layAmbushes crashes or pauses leaders in random phases of their changes, until end.
func (c *Cluster) layAmbushes(end time.Duration, events map[string]int) {
	for at := c.now; at < end; at += c.Between(0, 2*time.Second) {
		c.After(at-c.now, func() {
			c.ambush = &ambush{phase: Phases[c.Rand.IntN(len(Phases))], spring: func(n *Node) {
				events["ambush"]++
				undo := n.Start
				if c.Rand.IntN(3) == 0 {
					n.Pause()
					undo = n.Resume
				} else {
					n.LosePower()
				}
				c.After(c.Between(0, longestFault/2), undo)
			}}
		})
	}
	c.After(end-c.now, func() { c.ambush = nil })
}
