package rebalance

import (
	"cmp"
	"math"
	"slices"
)

const (
	// tolerance is how far from its share of bytes a node may be and be left alone.
	tolerance = 0.05
	// worthMoving is how many times a replica's size the gap between two nodes
	// must be. Above 1, each move narrows the gap, so moving comes to an end.
	worthMoving = 1.1
	// candidates is how many of the emptiest nodes are tried for each range.
	candidates = 8
)

// fit says which moves a sweep may make.
type fit uint8

const (
	// urgently takes only from nodes that must give something up.
	urgently fit = iota
	// exactly takes no node past its share, and loosely may.
	exactly
	loosely
)

// rank lists the nodes that are short of bytes and can take some.
func (p *planner) rank() {
	p.emptiest = slices.DeleteFunc(slices.Clone(p.nodes), func(n *node) bool { return !n.open || n.fill() >= 1 })
	slices.SortStableFunc(p.emptiest, func(a, b *node) int { return cmp.Compare(a.fill(), b.fill()) })
	p.rankDomains()
}

// rerank moves a node that has just gained bytes to its new place in the list.
func (p *planner) rerank(n *node) {
	i := slices.Index(p.emptiest, n)
	if p.emptiest = slices.Delete(p.emptiest, i, i+1); n.open && n.fill() < 1 {
		i, _ = slices.BinarySearchFunc(p.emptiest, n.fill(), func(o *node, fill float64) int { return cmp.Compare(o.fill(), fill) })
		p.emptiest = slices.Insert(p.emptiest, i, n)
	}
	p.rankDomains()
}

func (p *planner) rankDomains() {
	for _, d := range p.domains {
		d.emptiest = nil
	}
	for _, n := range slices.Backward(p.emptiest) {
		n.domain.emptiest = n
	}
}

// spreadBytes moves replicas from nodes above their share to nodes below it.
// It overshoots only once nothing else is left to do, so that a new node costs
// the cluster its share of the bytes and little more.
func (p *planner) spreadBytes() {
	p.rank()
	p.sweepBytes(urgently)
	p.sweepBytes(exactly)
	if !slices.ContainsFunc(p.nodes, func(n *node) bool { return n.receives > 0 }) {
		p.sweepBytes(loosely)
	}
}

func (p *planner) sweepBytes(how fit) {
	even := !slices.ContainsFunc(p.nodes, func(n *node) bool { return n.able && p.uneven(n) && (how != urgently || n.fill() > 1) })
	fair := p.fairShare()
	for i := 0; i < len(p.Ranges) && len(p.emptiest) > 0 && !even; i++ {
		r := &p.Ranges[i]
		if p.stepped[i] || p.plots[i].hashed() || r.Held || !p.canSend(r) || p.awaitsRelief(r, fair) {
			continue
		}
		if from, to := p.byteMove(r, how); to != nil {
			p.move(i, from, to, "node %d holds %.0f%% of its share of bytes, and node %d holds %.0f%%",
				from.ID, 100*from.fill(), to.ID, 100*to.fill())
			p.rerank(to)
		}
	}
}

// uneven allows a node one range either way. Otherwise nodes with few ranges
// would trade small ones among themselves whenever their shares changed.
func (p *planner) uneven(n *node) bool {
	return math.Abs(n.bytes-n.share) >= max(tolerance*n.share, p.typical)
}

// byteMove returns a move of one of the range's replicas that evens bytes out, or nils.
func (p *planner) byteMove(r *Range, how fit) (from, to *node) {
	size, limit := p.size(r), perDomain(len(r.Replicas))
	for _, replica := range r.Replicas {
		n := p.byID[replica.Node]
		if !n.up() {
			return nil, nil
		}
		// Where load put a leader, bytes leave it.
		busyLeader := n.ID == r.Leader && p.matters(r)
		if busyLeader || n.fill() <= 1 || how == urgently && !p.uneven(n) || from != nil && n.fill() <= from.fill() {
			continue
		}
		worth := func(o *node) bool {
			excess, lack := n.bytes-n.share, o.share-o.bytes
			return lack > 0 && excess+lack >= worthMoving*size && (how == loosely || min(excess, lack) >= size) &&
				(p.uneven(n) || p.uneven(o)) && p.accepts(r, n, o, limit) && p.welcomes(r, n, o)
		}
		top := p.emptiest[:min(candidates, len(p.emptiest))]
		if i := slices.IndexFunc(top, worth); i >= 0 {
			from, to = n, top[i]
		} else if near := n.domain.emptiest; near != nil && worth(near) {
			from, to = n, near
		}
	}
	return from, to
}
