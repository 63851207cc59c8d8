package host

import (
	"slices"

	"github.com/rangekv/rangekv/internal/upkeep"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/replica/eval"
)

// expiring is a range with keys that expire, for one term of its leader and one span.
type expiring struct {
	*upkeep.Expiries
	replica *member
	term    uint64
	span    kv.Span
}

func (e *expiring) current() bool {
	r := e.replica
	return r.Term() == e.term && r.span == e.span && r.State().Usage.Expiring > 0
}

// followExpiry starts to look after a range's expiry, if this node should.
func (h *Host) followExpiry(r *member) {
	if r.Ready() && r.State().Usage.Expiring > 0 && (r.expiring == nil || !r.expiring.current()) {
		r.expiring = &expiring{Expiries: upkeep.NewExpiries(), replica: r, term: r.Term(), span: r.span}
		h.expiring = append(h.expiring, r.expiring)
	}
}

func (e *expiring) wrote(written []eval.Written) {
	for _, w := range written {
		if w.Expires != 0 {
			e.Add(upkeep.Expiry{At: w.Expires, Revision: w.Revision, Key: w.Key})
		}
	}
}

func (h *Host) tickExpiry() {
	now, known := h.clusterTime()
	h.expiring = slices.DeleteFunc(h.expiring, func(e *expiring) bool {
		if e.replica.expiring == e && !e.current() {
			e.replica.expiring = nil
		}
		return e.replica.expiring != e
	})
	for _, e := range h.expiring {
		if known {
			h.loadExpiries(e, now)
			h.expire(e, now)
		}
	}
}

func (h *Host) loadExpiries(e *expiring, now kv.Revision) {
	if load := e.BeginLoad(now, e.span); load != nil {
		h.Driver.Run(BackgroundLane, func() func() {
			view := h.Store.Rows()
			defer view.Close()
			found := load(view)
			return func() { e.Loaded(found) }
		})
	}
}

// expire deletes the keys that are due by ordinary writes, so that snapshots and watches agree.
func (h *Host) expire(e *expiring, now kv.Revision) {
	desc := &e.replica.State().Descriptor
	var calls []*kv.Call
	for expiry, due := e.Due(now); due; expiry, due = e.Due(now) {
		calls = append(calls, &kv.Call{
			Op: kv.OpDelete, Flags: kv.IfRevision, Range: desc.ID, Epoch: desc.Epoch, Key: expiry.Key, Revision: expiry.Revision,
			From: ownCaller(func(reply kv.Reply) { e.Ended(expiry, reply.Code) }),
		})
	}
	h.env.Released = append(h.env.Released, calls...)
}
