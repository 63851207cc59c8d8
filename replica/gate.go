package replica

import (
	"sync/atomic"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/rangekv/rangekv/internal/liveness"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/replica/eval"
	"github.com/rangekv/rangekv/split"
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
	// spread is set while the range's gets are to go to all its replicas.
	spread atomic.Bool
	tally  tally
}

type grant struct {
	ticket Ticket
	lease  lease
}

// lease is the promises that a leader has in its term.
type lease struct {
	self       kv.NodeID
	descriptor kv.Descriptor
	backers    []backer
}

type backer struct {
	peer   *liveness.Peer
	number uint64
}

func (l *lease) valid(now time.Duration) bool {
	return l.descriptor.HasQuorum(func(node kv.NodeID) bool {
		for _, b := range l.backers {
			if b.peer.ID == node {
				return b.peer.Received(now) == b.number
			}
		}
		return node == l.self
	})
}

// Ticket is leave to read a span.
type Ticket struct {
	eval.Scope
	gate       *Gate
	generation uint64
}

// Valid reports whether the replica has owned the span ever since the ticket was given.
func (t Ticket) Valid() bool { return t.gate.generation.Load() == t.generation }

// Served counts a read that is about to be answered, and completes its reply.
func (t Ticket) Served(request *kv.Request, reply *kv.Reply) {
	kind := split.ScanWork
	if request.Op == kv.OpGet {
		kind, reply.Number = split.GetWork, t.gate.advice()
	} else if request.Key <= t.Span.Start {
		t.gate.tally.passing.Add(1)
	}
	t.gate.tally.add(request.Key, false, 1, split.Work(kind, len(reply.Value)))
}

// Admit returns a ticket if the read can be served at once. The time must have
// been read after the request arrived. A nil Gate admits nothing.
func (g *Gate) Admit(now time.Duration, request *kv.Request, writing *KeyFilter) (Ticket, bool) {
	if g == nil {
		return Ticket{}, false
	}
	grant := g.grant.Load()
	if grant == nil || !request.RoutedBy(&grant.lease.descriptor) || !grant.lease.valid(now) ||
		g.writing.Load() > 0 && (request.Op != kv.OpGet || writing.slot(request.Key).Load() > 0) {
		return Ticket{}, false
	}
	return grant.ticket, true
}

func (g *Gate) ticket(scope eval.Scope) Ticket {
	return Ticket{Scope: scope, gate: g, generation: g.generation.Load()}
}

func (g *Gate) open(l lease, scope eval.Scope) {
	g.grant.Store(&grant{ticket: g.ticket(scope), lease: l})
}

// advice returns the Number for the reply to a get.
func (g *Gate) advice() int64 {
	if g.spread.Load() {
		return kv.Spread
	}
	return 0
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
