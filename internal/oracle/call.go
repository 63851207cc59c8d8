package oracle

import (
	"time"

	"github.com/rangekv/rangekv/kv"
)

// resendAfter is how long a call waits before it is sent again.
const resendAfter = 50 * time.Millisecond

// Call asks the oracle for revisions, and with First set is the answer.
type Call struct {
	// ID is unique among all the calls that its node ever makes.
	ID    uint64
	Count uint64
	First kv.Revision
}

// Append encodes the call.
func (c Call) Append(b []byte) []byte {
	return kv.AppendUint(kv.AppendUint(kv.AppendUint(b, c.ID), c.Count), c.First)
}

// DecodeCall reads a call.
func DecodeCall(d *kv.Decoder) Call {
	return Call{ID: d.Uint(), Count: d.Uint(), First: kv.Revision(d.Uint())}
}

// Caller makes one node's calls, one at a time. Whatever queues during one goes
// in the next, and no revision is ever fetched ahead of the work it stamps.
type Caller struct {
	call     Call
	takers   []taker
	sent     bool
	resendAt time.Duration
}

type taker struct {
	count uint64
	take  func(first kv.Revision)
}

// NewCaller returns the caller of one incarnation of a node.
func NewCaller(incarnation uint32) Caller { return Caller{call: Call{ID: uint64(incarnation) << 40}} }

// Idle reports whether the next call has yet to be sent, so that Add may be called.
func (c *Caller) Idle() bool { return !c.sent }

// Add puts count revisions in the next call. Take gets the first of them.
func (c *Caller) Add(count int, take func(first kv.Revision)) {
	c.call.Count += uint64(count)
	c.takers = append(c.takers, taker{count: uint64(count), take: take})
}

// Due returns the call if it should be sent now.
func (c *Caller) Due(now time.Duration) (Call, bool) {
	if c.call.Count == 0 || c.sent && now < c.resendAt {
		return Call{}, false
	}
	c.sent, c.resendAt = true, now+resendAfter
	return c.call, true
}

// Hurry makes the call due again, since the oracle has moved.
func (c *Caller) Hurry() { c.resendAt = 0 }

// Accept hands out the revisions of an answer, unless it is to an earlier call.
func (c *Caller) Accept(answer Call) {
	if !c.sent || answer.ID != c.call.ID {
		return
	}
	takers := c.takers
	*c = Caller{call: Call{ID: answer.ID + 1}}
	for _, t := range takers {
		t.take(answer.First)
		answer.First += kv.Revision(t.count)
	}
}
