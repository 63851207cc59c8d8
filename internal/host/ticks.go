package host

import (
	"time"

	"github.com/rangekv/rangekv/internal/liveness"
)

// TickEvery is the time between ticks while a node has anything unfinished.
const TickEvery = 20 * time.Millisecond

// NextTick returns when the driver is to call Tick. It may change in any round.
// An idle node wakes only to send its heartbeats.
func (h *Host) NextTick() time.Duration {
	next := h.tickedAt + TickEvery
	if h.unfinished() {
		return next
	}
	return max(next, min(h.gossip.beatAt, h.replicas.soonest, h.env.Support.NextLapse(h.env.Now), h.tickedAt+liveness.StallAfter/4))
}

func (h *Host) unfinished() bool {
	c := &h.copies
	return len(h.changes)+len(h.shadows)+len(h.system.owed)+len(c.waiting)+len(c.outgoing)+len(c.incoming) > 0 ||
		!h.stamps.caller.Idle()
}

// Tick does what has come due.
func (h *Host) Tick() {
	if h.tickedAt = h.env.Now; h.halted {
		return
	}
	h.env.CatchUpBytes = catchUpPerTick
	h.watchDisk()
	h.considerCheckpoint()
	h.beat()
	h.noticeSupport()
	h.replicas.tick(h.env.Now)
	h.tickSystem()
	h.tickChanges()
	h.tickCopies()
	h.tickShadows()
	h.tickFeeds()
	h.tickExpiry()
	if h.env.Now-h.sweptAt >= sweepEvery {
		h.sweptAt = h.env.Now
		h.sweep()
	}
}
