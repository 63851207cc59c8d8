package replica

import (
	"time"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/split"
)

const (
	// spreadFor is how long gets stay spread once the rebalancer stops asking for it.
	spreadFor = 5 * time.Second
	// readIndexLimit is how long a follower keeps gets before it sends them to the leader.
	readIndexLimit = 200 * time.Millisecond
)

// spreadReads are the gets of a hot key, and the slow branches, that a follower has taken. For each
// batch it asks the leader which index it must first apply. The leader treats
// that question as a read of the whole range, so the gets are as linearizable
// as its own.
type spreadReads struct {
	// waiting came after the question about asked went out.
	waiting, asked []*kv.Call
	// question counts them, so that a late answer is known as one.
	question uint64
	askedAt  time.Duration
	// index is the answer, or zero.
	index uint64
}

// ReadIndexNeed is a follower's question to its leader. The host passes the answer to TakeReadIndex.
type ReadIndexNeed struct {
	Replica  *Replica
	Leader   kv.NodeID
	Request  kv.Request
	Question uint64
}

// SpreadReads has clients send the range's gets to all its replicas, for a while.
func (r *Replica) SpreadReads() {
	r.gate.spread.Store(true)
	r.leader.spreadUntil = r.env.Now + spreadFor
}

// Spreading reports whether SpreadReads is still in force, and ends it if not.
func (r *Replica) Spreading() bool {
	if r.env.Now >= r.leader.spreadUntil {
		r.gate.spread.Store(false)
	}
	return r.gate.spread.Load()
}

// SubmitToFollower takes a get of the newest state or a branch at a known revision, and reports whether it could.
func (r *Replica) SubmitToFollower(call *kv.Call) bool {
	if r.leader != nil || !r.follower.promise.holds(r.env) {
		return false
	}
	r.spread.waiting = append(r.spread.waiting, call)
	r.env.QueuedBytes += call.Size()
	return true
}

// TakeReadIndex takes the leader's answer to a question.
func (r *Replica) TakeReadIndex(question uint64, reply kv.Reply) {
	if s := &r.spread; question == s.question && len(s.asked) > 0 {
		s.index = uint64(reply.Revision)
		r.gate.spread.Store(reply.Number == kv.Spread)
	}
}

func (r *Replica) advanceSpreadReads() {
	s := &r.spread
	switch {
	case len(s.asked) == 0:
	case s.index != 0 && s.index <= r.state.Applied.Index && !r.installing:
		for _, call := range s.asked {
			r.env.QueuedBytes -= call.Size()
			r.readAfter(nil, call)
		}
		s.asked = nil
	case r.env.Now-s.askedAt > readIndexLimit:
		r.dropSpreadReads()
	}
	if len(s.asked) > 0 || len(s.waiting) == 0 {
		return
	}
	*s = spreadReads{asked: s.waiting, question: s.question + 1, askedAt: r.env.Now}
	desc := &r.state.Descriptor
	r.env.ReadIndexes = append(r.env.ReadIndexes, ReadIndexNeed{
		Replica: r, Leader: r.follower.promise.node, Question: s.question,
		Request: kv.Request{Op: kv.OpReadIndex, Range: r.id, Epoch: desc.Epoch, Key: s.asked[0].Key, End: desc.Span.End, Limit: int64(len(s.asked))},
	})
}

func (r *Replica) dropSpreadReads() {
	s := &r.spread
	for _, call := range append(s.asked, s.waiting...) {
		r.env.QueuedBytes -= call.Size()
		r.env.Redirects = append(r.env.Redirects, call)
	}
	s.asked, s.waiting = nil, nil
}

// answerReadIndex answers a follower, once the question has waited as a read does.
func (r *Replica) answerReadIndex(call *kv.Call) {
	if !r.gate.spread.Load() {
		r.leader.beatNow(r.env) // the follower may not have been told that the index has committed
	}
	gets := uint64(max(call.Limit, 0))
	r.gate.tally.add(call.Key, false, gets, gets*split.GetWork)
	call.Answer(kv.Reply{Revision: kv.Revision(r.state.Applied.Index), Number: r.gate.advice()})
}
