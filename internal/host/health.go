package host

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/rangekv/rangekv/change"
	"github.com/rangekv/rangekv/internal/control"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/replica"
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

// Replicas describes the replicas that have data, in key order.
func (h *Host) Replicas() []kv.ReplicaStatus {
	statuses := []kv.ReplicaStatus{}
	for r := range h.replicas.bySpan.Values() {
		if !r.retired {
			statuses = append(statuses, h.status(r))
		}
	}
	return statuses
}

// All yields the replicas, for looking at.
func (h *Host) All(yield func(*replica.Replica) bool) {
	for _, r := range h.replicas.list {
		if !yield(r.Replica) {
			return
		}
	}
}

// Readiness returns why the node cannot serve or has yet to catch up, or nil.
// Once it is nil, another node can be stopped without harm.
func (h *Host) Readiness() error {
	system := h.gossip.system.Leader
	switch {
	case h.env.Support.Stopping:
		return errors.New("the node is stopping")
	case h.env.Support.Stalled:
		return errors.New("the disk does not respond")
	case h.env.Now < h.env.Support.QuietUntil():
		return errors.New("the node is waiting out the promises that it made before its restart")
	case h.gossip.mark.Now == 0 || system != h.Self.ID && !h.env.Support.Peer(system).Up(h.env.Now):
		return errors.New("the node is not in contact with a leader of the system range")
	case !h.registered():
		return errors.New("the cluster has yet to record the node's new address or locality")
	}
	for _, r := range h.replicas.list {
		if !r.CaughtUp() {
			return fmt.Errorf("range %d has no leader, or this node has yet to catch up with it", r.ID())
		}
	}
	return nil
}

// HandOverAll starts to give away every leadership, and takes no more. It
// reports whether there are none left that could be given. The driver calls it
// until then, and stops.
func (h *Host) HandOverAll() (done bool) {
	if !h.env.Support.Stopping {
		h.env.Support.Stopping = true
		h.beatNow()
	}
	done = true
	for _, r := range h.replicas.list {
		// Its vote may be needed until it has heard from its successor.
		if !r.CouldHandOver() || r.Term() == 0 && r.Route().Leader != 0 {
			continue
		}
		if done = false; r.Serving() {
			_ = r.HandOver(r.Successor()) // with no successor yet, it is tried again
			h.replicas.touch(r)
		}
	}
	return done
}
