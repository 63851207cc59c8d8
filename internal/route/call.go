package route

import (
	"fmt"
	"time"

	"github.com/rangekv/rangekv/kv"
)

// Call is one request on its way to an answer.
type Call struct {
	// Request needs no ID, range, epoch or origin. One that has Forward set
	// came from another router: it keeps its origin and is not forwarded again.
	Request kv.Request
	// Deadline is when to give up. Zero is never.
	Deadline time.Duration
	// Done is called once, with Reply set. The router then forgets the call.
	Done  func(*Call)
	Reply kv.Reply

	relayed bool
	// peer has the current attempt. If it is nil, the call is waiting.
	peer *peer
	// slow is the peer that took too long over the first attempt at a branch.
	slow *peer
	// due is when to abandon the attempt, or to stop waiting.
	due, sentAt time.Duration
	// parked is set while the call waits for routing information.
	parked bool
	// inDoubt is set once an attempt may have taken effect unseen.
	inDoubt  bool
	failures int
	cause    string
}

// ownWrite reports whether the router is the one to name and acknowledge the call.
func (c *Call) ownWrite() bool {
	return c.Request.Op.IsWrite() && !c.relayed && c.Request.Flags&kv.Idempotent == 0
}

// hurried reports whether the call is a branch at its first attempt, for which many others may be waiting.
func (c *Call) hurried() bool { return c.Request.Branch != nil && c.failures == 0 }

// giveUp returns the reply of a call that will get no answer.
func (c *Call) giveUp(why string) kv.Reply {
	if c.peer != nil && c.cause == "" {
		c.cause = c.peer.addr + " has not answered"
	}
	if c.cause != "" {
		why = fmt.Sprintf("%s (%s)", why, c.cause)
	}
	if c.Request.Op.Changes() && (c.inDoubt || c.peer != nil) {
		return kv.Failure(kv.Errorf(kv.UnknownOutcome, "outcome unknown: %s", why))
	}
	if c.Reply.Code == kv.Overloaded {
		return kv.Failure(kv.Errorf(kv.Overloaded, "failed with no effect: %s", why))
	}
	return kv.Failure(kv.Errorf(kv.Unavailable, "failed with no effect: %s", why))
}

// writeLog tracks which of the router's own writes may still be retried.
type writeLog struct {
	// open holds sequence numbers in order, from the oldest unfinished one.
	open []uint64
}

func (w *writeLog) begin(seq uint64) { w.open = append(w.open, seq) }

// acked returns the lowest sequence number that is still among calls.
func (w *writeLog) acked(calls map[uint64]*Call) uint64 {
	for calls[w.open[0]] == nil {
		w.open = w.open[1:]
	}
	return w.open[0]
}
