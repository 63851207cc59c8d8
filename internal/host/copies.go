package host

import (
	"slices"
	"time"

	"github.com/rangekv/rangekv/internal/transfer"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/replica"
)

// maxCopies bounds the snapshots that a node sends at once to nodes that are
// up, and those that it receives.
const maxCopies = 4

// copies are the snapshots on their way out and in, under one throttle.
type copies struct {
	waiting, outgoing []*outgoing
	incoming          []*incoming
	throttle          transfer.Throttle
}

func (h *Host) tickCopies() {
	c := &h.copies
	c.throttle.Tick(h.env.Now, time.Duration(h.Counters.latency.Swap(0)), int(h.Counters.timed.Swap(0)))
	for _, out := range slices.Clone(c.outgoing) {
		switch {
		case !out.wanted() && (out.throttled || !out.sender.Loading()):
			h.stepOutgoing(out, transfer.Fail)
		case out.throttled:
			h.stepOutgoing(out, transfer.Load)
		default:
			h.stepOutgoing(out, out.sender.Tick(h.env.Now))
		}
	}
	h.startCopies()
	h.tickIncoming()
}

// involve reports whether a copy is on its way to or from a node.
func (c *copies) involve(node kv.NodeID) bool {
	return slices.ContainsFunc(c.outgoing, func(out *outgoing) bool { return out.to == node }) ||
		slices.ContainsFunc(c.incoming, func(in *incoming) bool { return in.Sender == node })
}

// spend counts a chunk against the throttle. A copy that relieves a busy leader
// is what will make requests faster, so it may go several times as fast.
func (c *copies) spend(offer *replica.Offer, chunk *transfer.Chunk) {
	const reliefFactor = 8
	if bytes := len(chunk.Data); offer.Relief {
		c.throttle.Spend(bytes / reliefFactor)
	} else {
		c.throttle.Spend(bytes)
	}
}

// backlog estimates the bytes that are yet to be sent.
func (c *copies) backlog() (bytes int64) {
	for _, out := range slices.Concat(c.waiting, c.outgoing) {
		bytes += max(out.from.State().Usage.Bytes-out.sent, 0)
	}
	return bytes
}

func without[T comparable](list []T, item T) []T {
	return slices.DeleteFunc(list, func(other T) bool { return other == item })
}
