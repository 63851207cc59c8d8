package host

import (
	"time"

	"github.com/rangekv/rangekv/internal/route"
	"github.com/rangekv/rangekv/internal/txn"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/replica/eval"
)

const (
	// A lock counts as abandoned after blockingLife if anything waits for one, and otherwise after lockLife.
	blockingLife = 1250 * time.Millisecond
	lockLife     = 10 * time.Second
	// settlePause separates a range's attempts, and settledAtOnce bounds each.
	settlePause   = 100 * time.Millisecond
	settledAtOnce = 1024
)

// settling watches the age of a range's locks on the leader's own clock, since revisions can jump or stall.
type settling struct {
	// The range has had a lock from before cutoff ever since then.
	cutoff kv.Revision
	since  time.Duration
	// running counts what is under way, which last began at begunAt.
	running int
	begunAt time.Duration
}

// settle finishes the transactions that their coordinators have abandoned in a
// range, and sweeps the spans that have been erased.
func (h *Host) settle(r *member) {
	state, s, now := r.State(), &r.settling, h.env.Now
	if !r.Ready() || !r.Serving() || r.Frozen() {
		return
	}
	if state.Erasures.Sweepable() && !r.sweeping {
		r.sweeping = true
		r.Propose(eval.Command{Kind: eval.Sweep}, func(*eval.Outcome) { r.sweeping = false })
		h.replicas.touch(r)
	}
	if state.Pending.Lock > s.cutoff {
		s.cutoff, s.since = max(state.Pending.Lock, kv.Revision(h.known.Load())), now
	}
	var locksThrough kv.Revision
	if age := now - s.since; state.Pending.Lock != 0 && (age > lockLife || age > blockingLife && r.Blocked()) {
		locksThrough = s.cutoff
	}
	decidedThrough := h.gossip.mark.Now - min(h.gossip.mark.Now, kv.CommitWithin)
	oldDecision := state.Pending.Decision != 0 && state.Pending.Decision < decidedThrough
	if (locksThrough != 0 || oldDecision && now-s.begunAt > sweepEvery) && s.running == 0 && now-s.begunAt > settlePause {
		h.startSettling(r, locksThrough, decidedThrough)
	}
}

func (h *Host) startSettling(r *member, locksThrough, decidedThrough kv.Revision) {
	s := &r.settling
	s.running, s.begunAt = 1, h.env.Now
	rangeEnd := func(key string) string {
		if owner, ok := h.replicas.bySpan.Find(kv.Point{Key: key}); ok {
			return owner.span.End
		}
		return ""
	}
	h.Driver.Run(BackgroundLane, func() func() {
		view := h.Store.View()
		defer view.Close()
		records := eval.LoadPending(view, r.ID())
		return func() {
			for _, p := range records {
				var settlement *txn.Settlement
				switch {
				case s.running > settledAtOnce:
				case p.Phase == eval.Prepared && p.Revision <= locksThrough:
					// Any one key of a lock names the range that has it all.
					settlement = txn.Recover(rangeEnd, p.Txn, kv.Span{Start: p.Steps[0].Key, End: p.Steps[0].Key + "\x00"})
				case p.Phase != eval.Prepared && p.Revision < decidedThrough:
					settlement = txn.Conclude(rangeEnd, p.Txn, p.Revision)
				}
				if settlement != nil {
					s.running++
					route.Run(settlement, h.Driver.Route, func() { s.running-- })
				}
			}
			s.running--
		}
	})
}
