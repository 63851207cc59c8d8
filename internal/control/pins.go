package control

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/rangekv/rangekv/internal/upkeep"
	"github.com/rangekv/rangekv/kv"
)

const (
	// maxSnapshots is for tokens with limits, and as many again for other callers, whom those so cannot crowd out.
	maxSnapshots = 1000
	maxPinAge    = kv.Revision(kv.MaxPinAge)
)

// pins are the revisions that long readers need. A reader's renewals are not stored:
// a new leader gives its pin a full life. A snapshot's end is stored with it.
type pins map[uint64]heldPin

type heldPin struct {
	kv.Pin
	renewed time.Duration
}

func (p pins) renew(now time.Duration, pin kv.Pin) { p[pin.ID] = heldPin{pin, now} }

func (p pins) snapshots(limited bool) (n int) {
	for _, held := range p {
		if held.Until != 0 && held.Limited == limited {
			n++
		}
	}
	return n
}

// holds is false, too, of a snapshot whose caller chose an end that is too far ahead.
func (h heldPin) holds(now time.Duration, issued kv.Revision) bool {
	if h.Until != 0 {
		return issued < h.Until && h.Until <= issued+maxPinAge
	}
	return now-h.renewed < kv.PinLife
}

// oldest returns the oldest revision that the pin keeps.
func (h heldPin) oldest(issued kv.Revision) kv.Revision {
	if h.Limited {
		return max(h.Revision, issued-min(issued, maxPinAge))
	}
	return h.Revision
}

// pin makes, renews or releases a pin, and replies with its revision.
func (c *Control) pin(pin kv.Pin) (kv.Reply, error) {
	held := c.pins[pin.ID]
	switch {
	case pin.Revision == 0 && pin.Until == 0:
		c.unpin(pin.ID)
		return kv.Reply{}, nil
	case pin.Revision == 0 && held.Until == 0:
		return kv.Reply{Code: kv.NotFound}, nil
	case pin.Until != 0 && held.Until == 0 && c.pins.snapshots(pin.Limited) >= maxSnapshots:
		return kv.Reply{}, kv.Errorf(kv.Refused, "there are %d snapshots, which is the limit: release one, or wait for one to lapse", maxSnapshots)
	}
	if pin.Revision = cmp.Or(pin.Revision, held.Revision); pin.Limited && pin.Until > pin.Revision+maxPinAge {
		return kv.Reply{}, kv.Errorf(kv.Forbidden, "permission denied: only an admin of the whole cluster may keep a snapshot for over 24 hours in all")
	}
	if c.pins.renew(c.now, pin); held.Pin != pin {
		c.put(numbered(pinPrefix, pin.ID), pin)
	}
	return kv.Reply{Revision: pin.Revision}, nil
}

func (c *Control) unpin(id uint64) {
	if _, exists := c.pins[id]; exists {
		delete(c.pins, id)
		c.remove(numbered(pinPrefix, id))
	}
}

// Mark returns what may be collected, given a revision that has just been issued.
func (c *Control) Mark(now time.Duration, issued kv.Revision) upkeep.Mark {
	mark := upkeep.Mark{Now: issued, Pinned: issued}
	for _, id := range slices.Sorted(maps.Keys(c.pins)) {
		if held := c.pins[id]; held.holds(now, issued) {
			mark.Pinned = min(mark.Pinned, held.oldest(issued))
		} else {
			c.unpin(id)
		}
	}
	return mark
}
