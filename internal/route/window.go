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

// window bounds the writes that a peer has yet to answer. It narrows when the
// peer says that it is overloaded. The excess then waits here, in order, and is
// not uploaded again and again only to be refused.
type window struct {
	// used counts the bytes of the writes sent. The limit is maxWindowBytes less narrowed.
	used, narrowed int
	// refusedAt is when it last narrowed. A write sent before that does not narrow it again.
	refusedAt time.Duration
	waiting   []waiter
}

// waiter stands for a call for as long as that is in the same attempt.
type waiter struct {
	id      uint64
	attempt uint32
}

func (w *window) limit() int { return maxWindowBytes - w.narrowed }

func (w *window) open() bool { return w.used < w.limit() }

func (w *window) answered(now time.Duration, c *Call, code kv.Code) {
	switch {
	case code != kv.Overloaded:
		w.narrowed = max(w.narrowed-1-int(int64(windowStepBytes)*int64(c.Request.Size())/int64(max(w.limit(), c.Request.Size()))), 0)
	case c.sentAt >= w.refusedAt:
		w.narrowed, w.refusedAt = maxWindowBytes-max(min(w.used, w.limit())/2, minWindowBytes), now
	}
}

// holdBack reports whether a write must wait for a peer's window, and if so queues it.
// It stays there until its deadline, or until answers or the peer's failure make room.
func (r *Router) holdBack(c *Call, p *peer) bool {
	if !c.Request.Op.IsWrite() || p.window.open() && (len(p.window.waiting) == 0 || p.admitting) {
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
	for p.admitting = true; len(w.waiting) > 0 && w.open(); {
		next := w.waiting[0]
		w.waiting = w.waiting[1:]
		if c := r.calls[next.id]; c != nil && c.Request.Attempt == next.attempt {
			c.Reply.Code, c.cause = kv.OK, ""
			r.dispatch(now, c)
		}
	}
	p.admitting = false
}
