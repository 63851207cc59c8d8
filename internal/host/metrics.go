package host

import (
	"sync/atomic"
	"time"

	"github.com/rangekv/rangekv/change"
	"github.com/rangekv/rangekv/internal/control"
	"github.com/rangekv/rangekv/kv"
)

// Counters count what a host has done. Any goroutine may read them.
type Counters struct {
	// Requests counts arrivals, by operation.
	Requests [kv.OpIncr + 1]atomic.Uint64
	// EpochMisses are the Redirects whose epoch was not the replica's.
	Redirects, EpochMisses atomic.Uint64
	// Refusals are requests turned away for want of memory.
	Refusals atomic.Uint64
	// Splits, Merges and Moves count those that this node has seen through, as leader.
	Splits, Merges, Moves atomic.Uint64
	// SplitNanos is how long those splits took between them.
	SplitNanos atomic.Uint64
	// Snapshots counts those installed, and SnapshotBytes what was sent.
	Snapshots, SnapshotBytes atomic.Uint64

	// Scatters counts the reads across partitions that began here, and Fanout sums their partitions.
	Scatters, Fanout atomic.Uint64
	// latency and timed sum up the requests timed since the throttle last looked.
	latency, timed atomic.Int64
}

// Timed takes how long a request took, which is what copies are paced by.
func (c *Counters) Timed(latency time.Duration) {
	c.latency.Add(int64(latency))
	c.timed.Add(1)
}

// count adds once for each kind, since the counters are shared between cores.
func (c *Counters) count(calls []*kv.Call) {
	var counts [len(c.Requests)]uint64
	for _, call := range calls {
		if int(call.Op) < len(counts) {
			counts[call.Op]++
		}
		if call.Branch != nil && call.Branch.Fanout > 0 && call.Attempt == 1 {
			c.Scatters.Add(1)
			c.Fanout.Add(uint64(call.Branch.Fanout))
		}
	}
	for op, n := range counts {
		if n > 0 {
			c.Requests[op].Add(n)
		}
	}
}

// Gauges describe a host at one instant.
type Gauges struct {
	Replicas, Leaders, Awake int
	Usage                    kv.Usage
	LogBytes                 int64
	QueuedBytes              int
	PeersUp                  int
	// Elections counts the terms won since the start.
	Elections uint64
	// CopyBacklog is the bytes of the snapshots that it has yet to send, and CopyRate what it may send in a second.
	CopyBacklog int64
	CopyRate    float64
	Disk        kv.Disk
	// Changes counts the splits, merges and moves that it leads. OldestChange is how long it has led the oldest.
	Changes      int
	OldestChange time.Duration
	// Rebalancer is nil unless it leads the system range.
	Rebalancer *control.Stats
}

// Gauges returns the host's present state.
func (h *Host) Gauges() Gauges {
	g := Gauges{Awake: len(h.replicas.awake), QueuedBytes: h.env.QueuedBytes, Elections: h.env.Elections}
	g.CopyBacklog, g.CopyRate, g.Disk = h.copies.backlog(), h.copies.throttle.Rate(), h.ownDisk()
	if h.inControl() {
		g.Rebalancer = new(h.system.control.Stats())
	}
	for r := range h.replicas.bySpan.Values() {
		g.Replicas, g.LogBytes = g.Replicas+1, g.LogBytes+r.LogBytes()
		g.Usage = g.Usage.Plus(r.State().Usage)
		if r.Term() != 0 {
			g.Leaders++
		}
		if c := h.changes[r.ID()]; c != nil && r.State().Change.Phase != change.None {
			g.Changes, g.OldestChange = g.Changes+1, max(g.OldestChange, h.env.Now-c.begunAt)
		}
	}
	for _, peer := range h.env.Support.Peers() {
		if peer.Up(h.env.Now) {
			g.PeersUp++
		}
	}
	return g
}
