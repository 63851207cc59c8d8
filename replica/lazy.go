package replica

import (
	"slices"
	"time"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/rangekv/rangekv/change"
	"github.com/rangekv/rangekv/replica/eval"
)

// No one waits for a follower to apply plain writes. So its leader sends no
// message just to say that they have committed, and it applies them a tick's
// worth at a time, in which a hot key is stored once. That halves the messages
// of a lone write, and leaves the cores to the replica that callers wait for.

const (
	// maxDeferredBytes is how much a follower lets gather.
	maxDeferredBytes = 512 << 10
	// announceAfter is how long a leader waits for another write before it says so in a heartbeat.
	announceAfter = 500 * time.Millisecond
)

// deferredApplies are committed entries that a follower has yet to hand the host.
type deferredApplies struct {
	applies []*Apply
	bytes   int
	// due is set once they should wait no longer.
	due bool
}

func (r *Replica) deferApply(m *raftpb.Message) {
	d, bytes := &r.deferred, entryBytes(m.GetEntries())
	r.applying++
	r.env.LogBytes += bytes
	d.applies = append(d.applies, &Apply{Replica: r, machine: r.machine, watched: r.leader != nil && r.leader.watched, entries: m.GetEntries(), responses: m.GetResponses()})
	d.bytes += bytes
	d.due = d.due || d.bytes >= maxDeferredBytes || slices.ContainsFunc(m.GetEntries(), func(e *raftpb.Entry) bool { return !eval.IsWrite(e) })
}

func (r *Replica) releaseApplies() {
	if d := &r.deferred; d.due || len(d.applies) > 0 && (r.follower.promise.number == 0 || len(r.spread.asked) > 0) {
		r.env.Applies = append(r.env.Applies, d.applies...)
		*d = deferredApplies{}
	}
}

// onlyAnnouncesWrites reports whether a leader's message says no more than that
// plain writes have committed, which the next append or heartbeat says too.
func (r *Replica) onlyAnnouncesWrites(m *raftpb.Message) bool {
	return m.GetType() == raftpb.MsgApp && len(m.GetEntries()) == 0 && r.onlyWrites() && !r.leader.probing
}

// onlyWrites reports whether the replica leads, and has nothing going on but plain writes.
func (r *Replica) onlyWrites() bool {
	return r.Ready() && r.leader.handover == nil && r.state.Change.Phase == change.None && !r.gate.spread.Load() &&
		r.leader.queue.lastInFlight(func(b *batch) bool { return b.command.Kind != eval.Write }) == nil
}
