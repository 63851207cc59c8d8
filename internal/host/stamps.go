package host

import (
	"github.com/rangekv/rangekv/internal/oracle"
	"github.com/rangekv/rangekv/kv"
)

// stamper gathers all that needs revisions, on all ranges, for the next call
// to the oracle.
type stamper struct {
	caller   oracle.Caller
	replicas []*member
	// calls each need one revision that is issued after they arrived.
	calls []*kv.Call
}

func (s *stamper) want(r *member) {
	if !r.unstamped {
		r.unstamped, s.replicas = true, append(s.replicas, r)
	}
}

func (h *Host) awaitRevision(call *kv.Call) {
	h.env.QueuedBytes += call.Size()
	h.stamps.calls = append(h.stamps.calls, call)
}

func (h *Host) callOracle() {
	s := &h.stamps
	if s.caller.Idle() {
		for _, r := range take(&s.replicas) {
			for r.unstamped = false; r.WantsStamp(); {
				count, stamp := r.BeginStamp()
				s.caller.Add(count, func(first kv.Revision) {
					now, _ := h.clusterTime()
					stamp(first, now)
					h.replicas.touch(r)
				})
			}
		}
		if calls := take(&s.calls); len(calls) > 0 {
			s.caller.Add(1, func(now kv.Revision) { h.resume(calls, now) })
		}
	}
	if call, due := s.caller.Due(h.env.Now); due && h.gossip.system.Leader != 0 {
		h.post(h.gossip.system.Leader, call.Append([]byte{stampKind}))
	}
}

func (h *Host) stamped(answer oracle.Call) {
	h.learnRevision(answer.First + kv.Revision(answer.Count) - 1)
	h.stamps.caller.Accept(answer)
}

func (h *Host) resume(calls []*kv.Call, now kv.Revision) {
	for _, call := range calls {
		h.env.QueuedBytes -= call.Size()
		switch {
		case call.Op == kv.OpNow:
			call.Answer(kv.Reply{Revision: now})
		case call.Flags&kv.Stamped != 0 && call.Revision == 0:
			call.Revision = now
			h.dispatch(call)
		case call.Revision > now:
			call.Fail(kv.Errorf(kv.Invalid, "revision %d is in the future: the latest is %d", call.Revision, now))
		default:
			h.dispatch(call)
		}
	}
}
