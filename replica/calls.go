package replica

import (
	"time"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/split"
)

// holdFor bounds how long calls wait for an election to end, which is quicker
// for their callers than asking again and again.
const holdFor = time.Second

// Submit takes a read, a write or an OpReadIndex that is routed by this replica's descriptor,
// while it is Serving. A read's revision must not be in the future.
func (r *Replica) Submit(call *kv.Call) {
	switch {
	case r.Frozen():
		r.Hold(call)
	case call.Op == kv.OpPrepare && r.leader.blocked.claim.bars(r.env.Now, call):
		if call.Txn.Wait {
			r.block(call)
		} else {
			call.Answer(kv.Reply{Code: kv.Overtaken})
		}
	case call.Op.IsWrite():
		b := r.leader.queue.open(r.env.Now)
		b.writes, b.command.Writes = append(b.writes, call), append(b.command.Writes, &call.Request)
		b.bytes, b.erases = b.bytes+call.Size(), b.erases || erases(call)
		r.env.QueuedBytes += call.Size()
		r.gate.tally.add(call.Key, true, 1, split.Work(split.WriteWork, len(call.Value)))
	case r.Leased():
		// A write whose stamp is asked for later is stamped above any revision
		// that this reader can hold, so only those in flight matter.
		r.readAfter(r.leader.queue.lastInFlight(func(b *batch) bool { return b.overlaps(&call.Request) }), call)
	default:
		// An entry that is proposed after the read came, and commits, shows
		// that this replica still led.
		r.readAfter(r.leader.queue.open(r.env.Now), call)
	}
}

// Serving reports whether the replica leads, and means to go on leading.
func (r *Replica) Serving() bool { return r.leader != nil && r.leader.handover == nil }

// readAfter lets a read go once b, which may be nil, has applied.
func (r *Replica) readAfter(b *batch, read *kv.Call) {
	switch {
	case b != nil:
		b.readers = append(b.readers, read)
		r.env.QueuedBytes += read.Size()
	case !read.RoutedBy(&r.state.Descriptor):
		r.env.Redirects = append(r.env.Redirects, read)
	case r.Frozen():
		r.Hold(read)
	case read.Op == kv.OpReadIndex:
		r.answerReadIndex(read)
	default:
		released := Read{Call: read, Ticket: r.gate.ticket(r.state.Scope())}
		if r.leader != nil {
			released.unlocks = r.leader.blocked.unlocks + 1
		}
		r.env.Reads = append(r.env.Reads, released)
	}
}

// Hold keeps a call until the range has a leader. It then comes back among the
// Released or the Redirects.
func (r *Replica) Hold(call *kv.Call) { r.held.add(r.env, call) }

// releaseHeld lets the held calls go, unless a leader is to be expected soon.
func (r *Replica) releaseHeld() {
	switch {
	case len(r.held.calls) == 0:
	case r.Serving() && !r.Frozen():
		r.env.Released = append(r.env.Released, r.held.take(r.env)...)
	case r.leader == nil && (r.follower.promise.holds(r.env) || !r.quorumUp()):
		r.env.Redirects = append(r.env.Redirects, r.held.take(r.env)...)
	}
}

func (r *Replica) expireHeld() {
	if r.env.Now-r.held.since >= holdFor {
		r.env.Redirects = append(r.env.Redirects, r.held.take(r.env)...)
	}
}
