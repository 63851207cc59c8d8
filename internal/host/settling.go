package host

import (
	"maps"
	"math"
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
	// loading is set while its records are read, which last began at begunAt.
	loading bool
	begunAt time.Duration
	// running has the transactions that are being settled.
	running map[kv.TxnID]bool
	// vouched has when the coordinators of large ones last said that they are alive.
	vouched map[kv.TxnID]time.Duration
}

func (s *settling) vouch(now time.Duration, call *kv.Call) {
	t, err := kv.DecodeTxn(call.Value)
	if err != nil {
		call.Fail(kv.Errorf(kv.Invalid, "the transaction is malformed"))
		return
	}
	maps.DeleteFunc(s.vouched, func(id kv.TxnID, _ time.Duration) bool { return !s.alive(now, id) })
	if s.vouched == nil {
		s.vouched = map[kv.TxnID]time.Duration{}
	}
	s.vouched[t.ID] = now
	call.Answer(kv.Reply{})
}

func (s *settling) alive(now time.Duration, id kv.TxnID) bool {
	at, ok := s.vouched[id]
	return ok && now-at < blockingLife
}

// settle finishes the transactions that their coordinators have abandoned in a range.
func (h *Host) settle(r *member) {
	state, s, now := r.State(), &r.settling, h.env.Now
	if !r.Ready() || !r.Serving() || r.Frozen() {
		return
	}
	if state.Pending.Lock > s.cutoff {
		s.cutoff, s.since = max(state.Pending.Lock, kv.Revision(h.known.Load())), now
	}
	var locksThrough kv.Revision
	if age := now - s.since; state.Pending.Lock != 0 && (age > lockLife || age > blockingLife && r.Blocked()) {
		locksThrough = s.cutoff
	}
	decidedThrough := h.gossip.mark.Now - min(h.gossip.mark.Now, kv.CommitWithin)
	if state.Indexing.Closed && state.Pending.Commit != 0 {
		decidedThrough = math.MaxUint64 // its keyspace is waiting to go
	}
	oldDecision := state.Pending.Decision != 0 && state.Pending.Decision < decidedThrough
	if (locksThrough != 0 || oldDecision && now-s.begunAt > sweepEvery) && !s.loading && now-s.begunAt > settlePause {
		h.startSettling(r, locksThrough, decidedThrough)
	}
}

func (h *Host) startSettling(r *member, locksThrough, decidedThrough kv.Revision) {
	s := &r.settling
	if s.loading, s.begunAt = true, h.env.Now; s.running == nil {
		s.running = map[kv.TxnID]bool{}
	}
	rangeEnd := func(key string) string {
		if owner, ok := h.replicas.bySpan.Find(kv.Point{Key: key}); ok {
			return owner.span.End
		}
		return ""
	}
	h.Driver.Run(BackgroundLane, func() func() {
		view := h.Store.Checkpointed()
		defer view.Close()
		records := eval.LoadPending(view, r.ID())
		return func() {
			for _, p := range records {
				var settlement *txn.Settlement
				switch {
				case len(s.running) >= settledAtOnce || s.running[p.ID] || s.alive(h.env.Now, p.ID):
				case p.Phase == eval.Prepared && p.Revision <= locksThrough:
					// Any one key of a lock names the range that has it all.
					settlement = txn.Recover(rangeEnd, p.Txn, kv.Span{Start: p.Steps[0].Key, End: p.Steps[0].Key + "\x00"})
				case p.Phase != eval.Prepared && p.Revision < decidedThrough:
					settlement = txn.Conclude(rangeEnd, p.Txn, p.Revision)
				}
				if settlement != nil {
					s.running[p.ID] = true
					route.Run(settlement, h.Driver.Route, func() { delete(s.running, p.ID) })
				}
			}
			s.loading = false
		}
	})
}
