package control

import (
	"maps"
	"slices"
	"time"

	"github.com/rangekv/rangekv/internal/upkeep"
	"github.com/rangekv/rangekv/kv"
)

// pins are the revisions that long readers need. Renewals are not stored: a new
// leader gives every pin a full life.
type pins map[uint64]heldPin

type heldPin struct {
	revision kv.Revision
	until    time.Duration
}

func (p pins) renew(now time.Duration, pin kv.Pin) {
	p[pin.ID] = heldPin{revision: pin.Revision, until: now + kv.PinLife}
}

func (c *Control) pin(now time.Duration, pin kv.Pin) {
	held, exists := c.pins[pin.ID]
	if pin.Revision == 0 {
		if exists {
			delete(c.pins, pin.ID)
			c.remove(numbered(pinPrefix, pin.ID))
		}
		return
	}
	if c.pins.renew(now, pin); held.revision != pin.Revision {
		c.put(numbered(pinPrefix, pin.ID), pin)
	}
}

// Mark returns what may be collected, given a revision that has just been issued.
func (c *Control) Mark(now time.Duration, issued kv.Revision) upkeep.Mark {
	mark := upkeep.Mark{Now: issued, Pinned: issued}
	for _, id := range slices.Sorted(maps.Keys(c.pins)) {
		if held := c.pins[id]; held.until > now {
			mark.Pinned = min(mark.Pinned, held.revision)
		} else {
			c.pin(now, kv.Pin{ID: id})
		}
	}
	return mark
}
