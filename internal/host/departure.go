package host

import (
	"slices"

	"github.com/rangekv/rangekv/kv"
)

// departure is how a node that is being decommissioned asks to be removed. It takes
// no copy while that may be granted, or a late move could leave with a range's only voter.
type departure struct {
	asked uint64
	// needed is set if the last request was turned down.
	needed bool
}

func (h *Host) vacated() bool {
	return h.Self.Standing != kv.Member && len(h.copies.incoming)+len(h.shadows) == 0 &&
		!slices.ContainsFunc(h.replicas.list, func(r *member) bool { return r.HasData() })
}

func (h *Host) mayBeRemoved() bool { return !h.departure.needed && h.vacated() }

func (h *Host) askToDepart() {
	if !h.vacated() {
		return
	}
	h.departure = departure{asked: h.departure.asked + 1}
	asked := h.departure.asked
	h.askSystem(kv.Request{Op: kv.OpDepart, Node: h.Self.ID}, func(reply kv.Reply) {
		if asked == h.departure.asked {
			h.departure.needed = reply.Number != 0
		}
	})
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
