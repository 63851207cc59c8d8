package liveness

import (
	"math"
	"slices"
	"time"

	"github.com/rangekv/rangekv/kv"
)

const (
	// StallAfter is how long a disk or a data connection may make no progress
	// before support that depends on it ends.
	StallAfter = 2 * time.Second

	// beatsPerLease heartbeats are sent in the time of one promise.
	beatsPerLease = 5
)

// trusted is the part of a promise that its holder counts on. If the holder's
// clock runs 10% slow and the promiser's 10% fast, 0.9/1.1 of it is safe.
func trusted(lease time.Duration) time.Duration { return lease * 8 / 10 }

// Interval returns the time between heartbeats.
func Interval(lease time.Duration) time.Duration { return min(lease/beatsPerLease, StallAfter/4) }

// Table is one node's support, given and received.
type Table struct {
	// Lease is the longest promise that the node makes or asks for.
	Lease time.Duration
	// Stalled is set while the node's disk does not respond.
	Stalled bool
	// Stopping is set while the node hands its leaderships over.
	Stopping bool

	incarnation uint32
	quietUntil  time.Duration
	lastNumber  uint64
	peers       []*Peer
}

// NewTable starts the table of a node whose earlier incarnations may have made
// promises as long as owed.
func NewTable(now time.Duration, incarnation uint32, owed time.Duration) *Table {
	return &Table{incarnation: incarnation, quietUntil: now + owed, lastNumber: uint64(incarnation) << 32}
}

// QuietUntil returns when the promises from before the restart have run out.
// Until then the node must neither vote nor campaign.
func (t *Table) QuietUntil() time.Duration { return t.quietUntil }

// Owed returns how long the node's promises, made or to come, can outlast it.
func (t *Table) Owed(now time.Duration) time.Duration {
	owed := max(t.Lease, t.quietUntil-now)
	for _, p := range t.peers {
		owed = max(owed, p.given.until-now)
	}
	return owed
}

// Add makes a node a peer, unless it is one. Its silence counts from now.
func (t *Table) Add(now time.Duration, id kv.NodeID) {
	if i, found := t.search(id); !found {
		t.peers = slices.Insert(t.peers, i, &Peer{ID: id, heardAt: now})
	}
}

// Remove undoes Add.
func (t *Table) Remove(id kv.NodeID) {
	t.peers = slices.DeleteFunc(t.peers, func(p *Peer) bool { return p.ID == id })
}

func (t *Table) search(id kv.NodeID) (int, bool) {
	return slices.BinarySearchFunc(t.peers, id, func(p *Peer, id kv.NodeID) int { return int(p.ID) - int(id) })
}

// Peer returns a peer, or nil.
func (t *Table) Peer(id kv.NodeID) *Peer {
	if i, found := t.search(id); found {
		return t.peers[i]
	}
	return nil
}

// Peers returns the peers, in order.
func (t *Table) Peers() []*Peer { return t.peers }

// fit reports whether support between the nodes would mean anything. Each side
// checks its own disk and the data that it receives, which covers both ways.
func (t *Table) fit(now time.Duration, p *Peer) bool { return !t.Stalled && p.dataFlows(now) }

// Heartbeat returns the heartbeat to send a peer now.
func (t *Table) Heartbeat(now time.Duration, p *Peer) Heartbeat {
	h := Heartbeat{Incarnation: t.incarnation, SentAt: now, Stopping: t.Stopping}
	if t.fit(now, p) {
		h.Lease = t.Lease
	}
	return h
}

// Answer takes a peer's heartbeat, and returns the answer if it gets support.
func (t *Table) Answer(now time.Duration, p *Peer, h Heartbeat) (Answer, bool) {
	if h.Incarnation < p.incarnation {
		return Answer{}, false
	}
	if h.Incarnation > p.incarnation {
		// The process that held the promises is gone.
		p.incarnation, p.given = h.Incarnation, support{}
	}
	p.heardAt, p.Stopping = now, h.Stopping
	if h.Lease <= 0 || !t.fit(now, p) {
		return Answer{}, false
	}
	if p.Given(now) == 0 {
		t.lastNumber++
		p.given.number = t.lastNumber
	}
	lease := min(h.Lease, t.Lease)
	p.given.until = max(p.given.until, now+lease)
	return Answer{Incarnation: h.Incarnation, SentAt: h.SentAt, Lease: lease, Number: p.given.number}, true
}

// Accept takes a peer's answer. The support counts from when the heartbeat was
// sent, so an answer that waited through a pause gives none.
func (t *Table) Accept(p *Peer, a Answer) {
	next := &support{number: a.Number, until: a.SentAt + trusted(a.Lease)}
	old := p.received.Load()
	if a.Incarnation == t.incarnation &&
		(old == nil || next.number > old.number || next.number == old.number && next.until > old.until) {
		p.received.Store(next)
	}
}

// NextLapse returns when support, given or received, next ends unless it is renewed.
func (t *Table) NextLapse(now time.Duration) time.Duration {
	next := time.Duration(math.MaxInt64)
	for _, p := range t.peers {
		for i, s := range [...]*support{&p.given, p.received.Load()} {
			if p.reported[i] != 0 {
				next = min(next, max(s.until, now))
			}
		}
	}
	return next
}

// Changed returns the peers with which support has begun, ended or been
// renumbered since the last call.
func (t *Table) Changed(now time.Duration) (changed []*Peer) {
	for _, p := range t.peers {
		if current := [2]uint64{p.Given(now), p.Received(now)}; current != p.reported {
			p.reported = current
			changed = append(changed, p)
		}
	}
	return changed
}

// State returns a node's health for operators. A node that is no peer is this one.
func (t *Table) State(now time.Duration, id kv.NodeID, deadAfter time.Duration) kv.NodeState {
	p := t.Peer(id)
	switch {
	case p == nil && t.Stopping, p.Up(now) && p.Stopping:
		return kv.Stopping
	case p == nil, p.Up(now):
		return kv.Live
	case now-p.heardAt < deadAfter:
		return kv.Suspect
	}
	return kv.Dead
}
