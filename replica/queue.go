package replica

import (
	"fmt"
	"slices"
	"time"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/replica/eval"
)

// maxBatchBytes is the size at which a batch takes no more writes.
const maxBatchBytes = 1 << 20

// queue puts a leader's commands in one order. A batch waits, then is in
// flight from when its stamp is asked for, and is done when it has applied.
type queue struct {
	waiting  []*batch
	inFlight []*batch
	// proposed counts the batches in flight that Raft has.
	proposed int
	// progressAt is when the oldest of those became so.
	progressAt time.Duration
	window     window
}

// batch is one Raft entry in the making.
type batch struct {
	command eval.Command
	// writes are the calls of a Write's writes.
	writes []*kv.Call
	// readers may read once it has applied.
	readers              []*kv.Call
	erases               bool
	bytes                int
	openedAt, launchedAt time.Duration
	// then, if set, gets the outcome, or nil if that will never be known here.
	then func(*eval.Outcome)
}

func (b *batch) unstamped() bool { return len(b.writes) > 0 && b.command.Stamp == 0 }

func (b *batch) full() bool { return b.bytes >= maxBatchBytes }

// fences reports whether the batch can change what a read must know of its range.
func (b *batch) fences() bool { return b.erases || b.command.Fences() }

func erases(call *kv.Call) bool {
	return call.Op == kv.OpTxn && slices.ContainsFunc(call.Txn.Steps, func(s kv.Step) bool { return s.Op == kv.OpErase })
}

// written yields the keys that the batch's stamps are for. Locked keys are not
// among them: readers wait for the locks, which come before the commit's stamp.
func (b *batch) written(yield func(string) bool) {
	for _, w := range b.writes {
		if w.Op.IsPlainWrite() && !yield(w.Key) {
			return
		}
		if w.Op == kv.OpTxn {
			for i := range w.Txn.Steps {
				if step := &w.Txn.Steps[i]; step.Op.IsPlainWrite() && !yield(step.Key) {
					return
				}
			}
		}
	}
}

func (b *batch) overlaps(read *kv.Request) bool {
	if b.fences() || read.Op == kv.OpReadIndex && len(b.writes) > 0 {
		return true
	}
	for key := range b.written {
		if key == read.Key || read.Span().Contains(key) {
			return true
		}
	}
	return false
}

// lastInFlight returns the last matching batch in flight, or nil.
func (q *queue) lastInFlight(match func(*batch) bool) *batch {
	for _, b := range slices.Backward(q.inFlight) {
		if match(b) {
			return b
		}
	}
	return nil
}

func (q *queue) fence() *batch {
	return q.lastInFlight(func(b *batch) bool { return b.fences() })
}

// open returns a waiting batch that can take a write.
func (q *queue) open(now time.Duration) *batch {
	if n := len(q.waiting); n == 0 || q.waiting[n-1].command.Kind != eval.Write || q.waiting[n-1].full() {
		q.waiting = append(q.waiting, &batch{command: eval.Command{Kind: eval.Write}, openedAt: now})
	}
	return q.waiting[len(q.waiting)-1]
}

func (r *Replica) launch() *batch {
	q, m := &r.leader.queue, &r.leader.meter
	b := q.waiting[0]
	m.elapse(r.env.Now, len(q.inFlight))
	m.queued, m.launched = m.queued+r.env.Now-b.openedAt, m.launched+1
	q.waiting[0], q.waiting = nil, q.waiting[1:]
	q.inFlight, b.launchedAt = append(q.inFlight, b), r.env.Now
	return b
}

// Propose queues a command in the current epoch. The replica must lead. Then
// is called once, with nil if the leadership ends first.
func (r *Replica) Propose(command eval.Command, then func(*eval.Outcome)) {
	command.Epoch = r.state.Descriptor.Epoch
	r.leader.queue.waiting = append(r.leader.queue.waiting, &batch{command: command, then: then, openedAt: r.env.Now})
}

// WantsStamp reports whether BeginStamp has writes to stamp.
func (r *Replica) WantsStamp() bool {
	if r.leader == nil || r.leader.handover != nil || len(r.leader.queue.waiting) == 0 {
		return false
	}
	q := &r.leader.queue
	return q.waiting[0].unstamped() && q.window.admits(q.waiting[0], len(q.inFlight))
}

// BeginStamp puts the next batch of writes in flight, so that reads wait for
// it. The caller then asks the oracle for count revisions, and passes the first,
// and cluster time, to stamp. If the term has ended by then, the batch is no longer in any queue.
func (r *Replica) BeginStamp() (count int, stamp func(first, time kv.Revision)) {
	b := r.launch()
	if r.markWriting(b, 1); b.erases {
		r.gate.shut()
	}
	return len(b.writes), func(first, time kv.Revision) { b.command.Stamp, b.command.Time = first, time }
}

func (r *Replica) markWriting(b *batch, delta int32) {
	if len(b.writes) == 0 {
		return
	}
	for key := range b.written {
		r.env.Writing.slot(key).Add(delta)
	}
	r.gate.writing.Add(delta)
}

// proposeReady gives Raft, in order, the batches that have what they need.
func (r *Replica) proposeReady() {
	q := &r.leader.queue
	for r.leader.handover == nil && len(q.waiting) > 0 && !q.waiting[0].unstamped() {
		if r.launch().command.Fences() {
			r.gate.shut()
		}
	}
	for ; q.proposed < len(q.inFlight) && !q.inFlight[q.proposed].unstamped(); q.proposed++ {
		if q.proposed == 0 {
			q.progressAt = r.env.Now
		}
		if err := r.propose(q.inFlight[q.proposed]); err != nil {
			panic(fmt.Sprintf("the leader of %v cannot propose: %v", r.state.Descriptor, err))
		}
		r.leader.wake(r.env)
	}
}

func (r *Replica) propose(b *batch) error {
	b.command.Protocol = r.env.Protocol
	data := b.command.Append(slices.Grow(r.env.proposal, b.bytes+64))
	if cap(data) <= 4*maxBatchBytes {
		r.env.proposal = data[:0]
	}
	if b.command.Reconfigures() {
		// What changes is worked out as it applies. The type tells Raft not to
		// campaign from a group that a committed entry has replaced.
		return r.group.ProposeConfChange(&raftpb.ConfChangeV2{Context: data})
	}
	return r.group.Propose(data)
}

// finish answers the batches that have applied. A leader's entries of its own
// term are exactly the batches that it proposed, in order.
func (r *Replica) finish(outcomes []eval.Outcome) {
	l := r.leader
	for i := range outcomes {
		if outcomes[i].Entry.Term != l.term {
			continue
		}
		l.meter.elapse(r.env.Now, len(l.queue.inFlight))
		b := l.queue.inFlight[0]
		l.queue.inFlight[0], l.queue.inFlight = nil, l.queue.inFlight[1:]
		l.queue.proposed, l.queue.progressAt = l.queue.proposed-1, r.env.Now
		l.queue.window.finished(r.env.Now, r.env.Now-b.launchedAt)
		r.markWriting(b, -1)
		r.release(b)
		for j, result := range outcomes[i].Results {
			r.answerWrite(b.writes[j], result)
		}
		for _, read := range b.readers {
			r.readAfter(l.queue.fence(), read)
		}
		if b.then != nil {
			b.then(&outcomes[i])
		}
	}
}

func (r *Replica) answerWrite(call *kv.Call, result eval.Result) {
	reply := kv.Reply{Code: result.Code, Revision: result.Revision, Number: result.Number}
	r.leader.blocked.answered(r.env, call, result.Code)
	switch result.Code {
	case kv.Partial:
		reply.Code, reply.Stripes, reply.Number = kv.OK, uint8(result.Number), 0
	case kv.NoKeyspace:
		reply.Value = []byte("the keyspace has been dropped")
	case kv.Redirect:
		r.env.Redirects = append(r.env.Redirects, call)
		return
	case kv.Locked:
		r.block(call)
		return
	case kv.Straddles:
		reply.Routes = []kv.Route{r.Route()}
	case kv.Forgotten:
		reply.Value = fmt.Appendf(nil, "range %d keeps no results from that long ago", r.id)
	default:
	}
	call.Answer(reply)
}

// abandon answers everything in the queue of a term that has ended.
func (r *Replica) abandon(q *queue) {
	for i, b := range slices.Concat(q.inFlight, q.waiting) {
		if i < len(q.inFlight) {
			r.markWriting(b, -1)
		}
		r.release(b)
		for _, write := range b.writes {
			if i < q.proposed {
				write.Fail(kv.Errorf(kv.UnknownOutcome, "node %d stopped leading range %d during the write", r.env.Node, r.id))
			} else {
				r.Hold(write)
			}
		}
		for _, read := range b.readers {
			r.Hold(read)
		}
		if b.then != nil {
			b.then(nil)
		}
	}
}

func (r *Replica) release(b *batch) {
	r.env.QueuedBytes -= b.bytes
	for _, read := range b.readers {
		r.env.QueuedBytes -= read.Size()
	}
}
