package txn

import (
	"slices"

	"github.com/rangekv/rangekv/internal/route"
	"github.com/rangekv/rangekv/kv"
)

// Settlement ends a transaction's locks as its home has decided. It gives up at
// the first failure, since the ranges themselves come back to whatever is left.
type Settlement struct {
	rangeEnd route.Boundaries
	txn      kv.Txn
	// undecided is set until the home has been asked. Revision is then the commit's, or zero.
	undecided bool
	revision  kv.Revision
	// spans have yet to be resolved. If they are all that it locked, the decision is then forgotten.
	spans, asked []kv.Span
	forget       bool
	// renews is set if it keeps the locks instead.
	renews bool
}

// Recover settles the locks that a transaction has left in a span, and aborts it unless it has committed.
func Recover(rangeEnd route.Boundaries, txn kv.Txn, span kv.Span) *Settlement {
	return &Settlement{rangeEnd: rangeEnd, txn: txn, undecided: true, spans: []kv.Span{span}}
}

// Conclude settles all that a decided transaction has Locked, and then forgets it.
func Conclude(rangeEnd route.Boundaries, txn kv.Txn, committed kv.Revision) *Settlement {
	return &Settlement{rangeEnd: rangeEnd, txn: txn, revision: committed, spans: slices.Clone(txn.Locked), forget: true}
}

func (s *Settlement) request(op kv.Op, span kv.Span) kv.Request {
	request := (&part{span: span}).request(op, kv.Txn{ID: s.txn.ID})
	request.Revision = s.revision
	return request
}

// Next implements route.Procedure.
func (s *Settlement) Next() (round []kv.Request) {
	home := kv.Span{Start: s.txn.Home, End: s.txn.Home + "\x00"}
	if s.undecided {
		return []kv.Request{s.request(kv.OpAbort, home)}
	}
	for s.asked = nil; len(s.spans) > 0 && len(s.asked) < roundRequests; s.spans = s.spans[1:] {
		s.asked = append(s.asked, s.rangeEnd.Cut(s.spans[0])...)
	}
	op := kv.OpResolve
	if s.renews {
		op = kv.OpRenew
	}
	for _, span := range s.asked {
		round = append(round, s.request(op, span))
	}
	if round == nil && s.forget {
		s.forget = false
		return []kv.Request{s.request(kv.OpForget, home)}
	}
	return round
}

// Accept implements route.Procedure.
func (s *Settlement) Accept(replies []kv.Reply) {
	for i := range replies {
		switch reply := &replies[i]; {
		case reply.Code == kv.Straddles && i < len(s.asked) && len(reply.Routes) > 0 && s.asked[i].Contains(reply.Routes[0].Span.End):
			span, boundary := s.asked[i], reply.Routes[0].Span.End
			s.spans = append(s.spans, kv.Span{Start: span.Start, End: boundary}, kv.Span{Start: boundary, End: span.End})
		case reply.Code == kv.NoKeyspace && s.undecided:
			s.undecided = false // its home has been dropped, which waits for every commit to be concluded
		case reply.Code == kv.NoKeyspace:
		case reply.Code != kv.OK:
			*s = Settlement{}
			return
		case s.undecided:
			s.undecided, s.revision = false, reply.Revision
		}
	}
}
