package host

import (
	"github.com/rangekv/rangekv/internal/control"
	"github.com/rangekv/rangekv/internal/oracle"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rebalance"
	"github.com/rangekv/rangekv/replica/eval"
)

// systemRole is the node's part as leader of the system range, for one term.
type systemRole struct {
	replica *member
	term    uint64
	// control is nil until the range's records are loaded. Calls wait for that.
	control *control.Control
	waiting []*kv.Call
	// owed has each node's call to the oracle that could not be answered at once.
	owed map[kv.NodeID]oracle.Call
}

// followSystem takes up or lays down the role, as the system replica leads or not.
func (h *Host) followSystem(r *member) {
	s := &h.system
	if route := r.Route(); r.HasData() {
		if route.Term > h.gossip.system.Term && route.Leader == h.Self.ID {
			h.beatNow()
		}
		h.learnSystem(route)
	}
	if s.term != 0 && s.term != r.Term() {
		if s.control != nil {
			s.control.Finish(s.control.TakeBatch(), false)
		}
		*s = systemRole{waiting: s.waiting}
	}
	if r.Term() == 0 {
		h.env.Released = append(h.env.Released, take(&s.waiting)...)
	}
	if s.term == 0 && r.Ready() {
		s.replica, s.term = r, r.Term()
		h.loadControl(s.term)
	}
	h.issueOwed()
}

func (h *Host) loadControl(term uint64) {
	h.Driver.Run(ReadLane, func() func() {
		view := h.Store.Rows()
		defer view.Close()
		records := control.Load(view)
		return func() {
			s := &h.system
			if s.term != term {
				return
			}
			s.control = control.New(h.env.Now, h.Self.ID, records, h.membership.catalog, h.describe)
			h.env.Released = append(h.env.Released, take(&s.waiting)...)
			h.renewCeiling()
		}
	})
}

// inControl reports whether the node can act as the system range's leader now.
func (h *Host) inControl() bool {
	return h.system.control != nil && h.system.replica.Term() == h.system.term
}

func (h *Host) dispatchSystem(call *kv.Call) {
	switch r := h.replicas.byID[kv.SystemRange]; {
	case r == nil || !r.HasData():
		h.redirect(call)
	case !r.Serving():
		r.Hold(call)
		h.replicas.touch(r)
	case !h.inControl():
		h.system.waiting = append(h.system.waiting, call)
	default:
		h.system.control.Handle(h.env.Now, call, r.Leased())
	}
}

func (h *Host) systemBatchReady() bool { return h.inControl() && h.system.control.HasBatch() }

func (h *Host) proposeSystemBatch() {
	if !h.systemBatchReady() {
		return
	}
	c, r := h.system.control, h.system.replica
	batch := c.TakeBatch()
	r.Propose(eval.Command{Kind: eval.SystemWrite, Writes: batch.Writes}, func(outcome *eval.Outcome) {
		if outcome != nil && batch.Catalog.Version > h.membership.newest.Version {
			h.offerCatalog(batch.Catalog)
			for _, peer := range h.env.Support.Peers() {
				h.sendCatalog(peer.ID)
			}
		}
		c.Finish(batch, outcome != nil)
	})
	h.replicas.touch(r)
}

func (h *Host) tickSystem() {
	if !h.inControl() {
		return
	}
	h.renewCeiling()
	h.issueOwed()
	h.startChores()
	c := h.system.control
	if view, due := c.BeginPlan(h.env.Now); due {
		h.Driver.Run(BackgroundLane, func() func() {
			plan := rebalance.Next(view)
			return func() {
				if !h.inControl() || h.system.control != c {
					return
				}
				for _, order := range c.TakePlan(h.env.Now, &view, plan) {
					h.ask(order.Leader, order.Request, nil)
				}
			}
		})
	}
}
