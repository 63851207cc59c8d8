package liveness

import (
	"sync/atomic"
	"time"

	"github.com/rangekv/rangekv/kv"
)

// support is a run of promises, and when it ends unless renewed.
type support struct {
	number uint64
	until  time.Duration
}

func (s *support) at(now time.Duration) uint64 {
	if s == nil || now >= s.until {
		return 0
	}
	return s.number
}

// Peer is the support between this node and one other. A nil Peer gives and gets none.
type Peer struct {
	ID kv.NodeID
	// Stopping is set while the peer hands its leaderships over.
	Stopping bool

	given    support
	received atomic.Pointer[support]

	incarnation          uint32
	heardAt, dataHeardAt time.Duration
	dataHeard            bool
	// reported is what Changed last saw given and received.
	reported [2]uint64
}

// Given returns the number of the support that this node is giving the peer, or zero.
func (p *Peer) Given(now time.Duration) uint64 {
	if p == nil {
		return 0
	}
	return p.given.at(now)
}

// Received returns the number of the support that this node can count on from
// the peer, or zero. Unlike the other methods, any goroutine may call it.
func (p *Peer) Received(now time.Duration) uint64 {
	if p == nil {
		return 0
	}
	return p.received.Load().at(now)
}

// Up reports whether the two nodes support each other.
func (p *Peer) Up(now time.Duration) bool { return p.Given(now) != 0 && p.Received(now) != 0 }

// HeardData notes that something has arrived on the peer's data connection.
func (p *Peer) HeardData(now time.Duration) { p.dataHeard, p.dataHeardAt = true, now }

func (p *Peer) dataFlows(now time.Duration) bool {
	return p.dataHeard && now-p.dataHeardAt < StallAfter
}
