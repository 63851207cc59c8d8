package replica

import (
	"sync/atomic"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/rangekv/rangekv/internal/liveness"
	"github.com/rangekv/rangekv/kv"
)

// Gate lets any goroutine serve a read that has nothing to wait for, without
// going through the loop. A reader gets a ticket, pins a view, and then checks
// that the ticket is still valid.
type Gate struct {
	// grant is nil unless the replica leads, is ready, and has no fence in flight.
	grant atomic.Pointer[grant]
	// generation rises before the replica's keys can become another's to write or delete.
	generation atomic.Uint64
	// writing counts the batches of writes in flight.
	writing atomic.Int32
	reads   atomic.Uint64
}

type grant struct {
	ticket     Ticket
	descriptor kv.Descriptor
	lease      lease
}

// lease is the promises that a leader has in its term.
type lease struct {
	backers []backer
	// needed is a quorum, less the leader.
	needed int
}

type backer struct {
	peer   *liveness.Peer
	number uint64
}

func (l lease) valid(now time.Duration) bool {
	missing := l.needed
	for _, b := range l.backers {
		if b.peer.Received(now) == b.number {
			missing--
		}
	}
	return missing <= 0
}

// Ticket is leave to read a span.
type Ticket struct {
	Span       kv.Span
	gate       *Gate
	generation uint64
}

// Valid reports whether the replica has owned the span ever since the ticket was given.
func (t Ticket) Valid() bool { return t.gate.generation.Load() == t.generation }

// Admit returns a ticket if the read can be served at once. The time must have
// been read after the request arrived. A nil Gate admits nothing.
func (g *Gate) Admit(now time.Duration, request *kv.Request, writing *KeyFilter) (Ticket, bool) {
	if g == nil {
		return Ticket{}, false
	}
	grant := g.grant.Load()
	if grant == nil || !request.RoutedBy(&grant.descriptor) || !grant.lease.valid(now) ||
		g.writing.Load() > 0 && (request.Op == kv.OpScan || writing.slot(request.Key).Load() > 0) {
		return Ticket{}, false
	}
	g.reads.Add(1)
	return grant.ticket, true
}

func (g *Gate) ticket(span kv.Span) Ticket {
	return Ticket{Span: span, gate: g, generation: g.generation.Load()}
}

func (g *Gate) open(desc kv.Descriptor, l lease) {
	g.grant.Store(&grant{ticket: g.ticket(desc.Span), descriptor: desc, lease: l})
}

// shut admits no more reads, and voids the tickets that are out.
func (g *Gate) shut() {
	g.grant.Store(nil)
	g.generation.Add(1)
}

// KeyFilter counts writes in flight by the hash of their keys. A false match
// only sends a get the slower way, through the loop.
type KeyFilter struct {
	slots [1 << 13]atomic.Int32
}

func (f *KeyFilter) slot(key string) *atomic.Int32 {
	return &f.slots[xxhash.Sum64String(key)%uint64(len(f.slots))]
}
