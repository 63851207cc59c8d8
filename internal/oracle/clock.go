package oracle

import (
	"slices"
	"time"

	"github.com/rangekv/rangekv/kv"
)

// readingLife is how long a silent node's clock goes on counting.
const readingLife = 10 * time.Second

// Clock estimates cluster time: the lower median of the nodes' wall clocks, so
// that a minority of wrong clocks cannot move it forward.
type Clock struct {
	readings map[kv.NodeID]reading
	// offset is the median of count readings.
	offset time.Duration
	count  int
}

type reading struct {
	at time.Duration
	// offset is the wall clock less this node's monotonic one.
	offset time.Duration
}

// Observe takes a node's wall clock, in Unix nanoseconds.
func (c *Clock) Observe(now time.Duration, node kv.NodeID, wall int64) {
	if c.readings == nil {
		c.readings = map[kv.NodeID]reading{}
	}
	c.readings[node] = reading{at: now, offset: time.Duration(wall) - now}
	offsets := make([]time.Duration, 0, len(c.readings))
	for _, r := range c.readings {
		if now-r.at < readingLife {
			offsets = append(offsets, r.offset)
		}
	}
	slices.Sort(offsets)
	c.offset, c.count = offsets[(len(offsets)-1)/2], len(offsets)
}

// Time returns cluster time, or false if fewer than quorum clocks are known.
func (c *Clock) Time(now time.Duration, quorum int) (kv.Revision, bool) {
	return kv.Revision(max(now+c.offset, 0)), c.count >= quorum
}
