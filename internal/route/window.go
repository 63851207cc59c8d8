package route

import (
	"time"

	"github.com/rangekv/rangekv/kv"
)

// The bounds of a window, and how much it widens for each window's worth of answers.
const (
	minWindowBytes  = 64 << 10
	maxWindowBytes  = 16 << 20
	windowStepBytes = 32 << 10
)

// stuckAfter is how long a full window may go unanswered before other ranges' writes pass it.
const stuckAfter = 100 * time.Millisecond

// window bounds the writes that a peer has yet to answer. It narrows when the
// peer says that it is overloaded. The excess then waits here, in order, and is
// not uploaded again and again only to be refused.
type window struct {
	// used counts the bytes of the writes sent. The limit is maxWindowBytes less narrowed.
	used, narrowed int
	// refusedAt is when it last narrowed. A write sent before that does not narrow it again.
	refusedAt time.Duration
	// movedAt is when a write was last sent or answered.
	movedAt time.Duration
	waiting []waiter
}

// waiter stands for a call for as long as that is in the same attempt.
type waiter struct {
	id      uint64
	attempt uint32
}

func (w *window) limit() int { return maxWindowBytes - w.narrowed }

func (w *window) open() bool { return w.used < w.limit() }

func (w *window) answered(now time.Duration, c *Call, code kv.Code) {
	switch w.movedAt = now; {
	case code != kv.Overloaded:
		w.narrowed = max(w.narrowed-1-int(int64(windowStepBytes)*int64(c.Request.Size())/int64(max(w.limit(), c.Request.Size()))), 0)
	case c.sentAt >= w.refusedAt:
		w.narrowed, w.refusedAt = maxWindowBytes-max(min(w.used, w.limit())/2, minWindowBytes), now
	}
}

// holdBack reports whether a write must wait for a peer's window, and if so queues it.
// It stays there until its deadline, or until answers or the peer's failure make room.
func (r *Router) holdBack(now time.Duration, c *Call, p *peer) bool {
	if !c.Request.Op.IsWrite() {
		return false
	}
	if p.admitting || p.window.open() && len(p.window.waiting) == 0 {
		p.window.movedAt = now
		return false
	}
	c.Request.Attempt++
	c.Reply.Code, c.cause = kv.Overloaded, p.busy
	p.window.waiting = append(p.window.waiting, waiter{c.Request.ID, c.Request.Attempt})
	r.schedule(c, never)
	return true
}

// admit routes afresh the writes that a peer's window now has room for.
func (r *Router) admit(now time.Duration, p *peer) {
	w := &p.window
	for len(w.waiting) > 0 && w.open() {
		next := w.waiting[0]
		w.waiting = w.waiting[1:]
		r.release(now, p, next)
	}
}

// passStuck lets as much again through a window that is filled by ranges which
// are not answering, for ranges that have nothing in it.
func (r *Router) passStuck(now time.Duration, p *peer) {
	w := &p.window
	if len(w.waiting) == 0 || now-w.movedAt < stuckAfter {
		return
	}
	stuck := map[kv.RangeID]bool{}
	for _, c := range r.calls {
		if c.peer == p && c.Request.Op.IsWrite() {
			stuck[c.Request.Range] = true
		}
	}
	for _, next := range w.waiting {
		if c := r.calls[next.id]; c != nil && !stuck[c.Request.Range] && w.used < 2*w.limit() {
			r.release(now, p, next)
		}
	}
}

func (r *Router) release(now time.Duration, p *peer, next waiter) {
	if c := r.calls[next.id]; c != nil && c.Request.Attempt == next.attempt {
		c.Reply.Code, c.cause, p.admitting = kv.OK, "", true
		r.dispatch(now, c)
		p.admitting = false
	}
}
