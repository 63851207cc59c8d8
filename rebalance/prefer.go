package rebalance

import (
	"slices"

	"github.com/rangekv/rangekv/kv"
)

const (
	// maxCuts bounds the splits at plots' bounds in one pass.
	maxCuts = 64
	// maxSearches bounds, for each placement, the ranges for which one pass looks
	// through its nodes and finds none.
	maxSearches = 2 * maxUnmet
)

// prefer splits the ranges that cross a plot's bound, and moves replicas to where their plots want them.
func (p *planner) prefer() {
	cuts := 0
	for i := range p.Ranges {
		r, pl := &p.Ranges[i], p.plots[i]
		switch {
		case pl == nil || p.stepped[i]:
		case pl.pending:
			p.stepped[i] = true
		case r.Span.End > pl.span.End:
			// Only its parts have a place to go to.
			if p.stepped[i] = true; cuts < maxCuts && p.cut(i, pl) {
				cuts++
			}
		case pl.hashed():
			p.approach(i, pl)
		case pl.rule != nil && pl.rule.misplaced(r):
			p.obey(i, pl.rule)
		}
	}
}

// cut splits a range where the plot that it starts in ends. That copies nothing
// and undoes no move, so a range that was placed by hand is split too.
func (p *planner) cut(i int, pl *plot) bool {
	r := &p.Ranges[i]
	next := p.plotOf(&Range{Descriptor: &kv.Descriptor{Span: kv.Span{Start: pl.span.End}}})
	if p.Settings.RebalancePaused && !pl.hashed() {
		p.report(r, "%s begins inside it, and rebalance.paused is set", next.name)
	}
	if p.Settings.RebalancePaused || r.Leader == 0 {
		return false
	}
	p.step(i, Step{Kind: Split, Key: pl.span.End, Required: true}, "%s begins inside it", next.name)
	return true
}

// approach moves one replica of a partition's range to a node that the partition prefers.
func (p *planner) approach(i int, pl *plot) {
	r := &p.Ranges[i]
	for _, replica := range r.Replicas {
		if pl.wants(replica.Node) || r.Held || p.Settings.RebalancePaused || !p.allUp(r) || !p.canSend(r) {
			continue
		}
		from := p.byID[replica.Node]
		if to, _ := p.among(r, from, pl.partition.Nodes, perDomain(len(r.Replicas))); to != nil {
			p.move(i, from, to, "%s prefers node %d to node %d", pl.name, to.ID, from.ID)
			return
		}
	}
}

// among returns the emptiest of some nodes that accepts a replica in place of
// from, or nil. It also reports whether one will, once it is less busy.
func (p *planner) among(r *Range, from *node, ids []kv.NodeID, limit int) (to *node, later bool) {
	for _, id := range ids {
		switch n := p.byID[id]; {
		case !n.able || !p.suits(r, from, n, limit):
		case !n.open:
			later = true
		case to == nil || n.fill() < to.fill():
			to = n
		}
	}
	return to, later
}

// preferred is among, for the nodes that a range's plot wants. A repair that
// waits for one of them is not copied a second time.
func (p *planner) preferred(r *Range, from *node, limit int) (to *node, later bool) {
	switch pl := p.plotOf(r); {
	case pl.hashed():
		return p.among(r, from, pl.partition.Nodes, limit)
	case pl == nil || pl.rule == nil:
		return nil, false
	case p.searches[pl.rule] >= maxSearches:
		return nil, true
	default:
		if from != nil && !slices.ContainsFunc(r.Replicas, func(o kv.Replica) bool { return o.Node != from.ID && pl.rule.mayLead(o.Node) }) {
			to, _ = p.among(r, from, pl.rule.leaders, limit)
		}
		if to == nil {
			to, later = p.among(r, from, pl.rule.holders, limit)
		}
		p.searches[pl.rule] += count(to == nil && later)
		return to, later
	}
}

// welcomes reports whether a move that is only for balance leaves a range where its plot wants it.
func (p *planner) welcomes(r *Range, from, to *node) bool {
	pl := p.plotOf(r)
	return pl == nil || !pl.hashed() && !pl.pending && pl.wants(to.ID) && (!pl.rule.mayLead(from.ID) || pl.rule.mayLead(to.ID))
}

// mayLead reports whether a range's placement, if it has one, lets a node lead it.
func (p *planner) mayLead(r *Range, id kv.NodeID) bool {
	pl := p.plotOf(r)
	return pl == nil || pl.rule.mayLead(id)
}

// returnLeaders has each partition led by the node that it was dealt to. Relief
// of load overrides that, so a leader returns only if that loads its node far
// less than would call for relief, and a pause in the load returns none.
func (p *planner) returnLeaders() {
	fair := p.fairShare()
	if !p.Calm && (!p.Steady || !p.busy(p.totalLoad())) {
		return
	}
	for i := range p.Ranges {
		r, pl := &p.Ranges[i], p.plots[i]
		if !pl.hashed() || len(pl.partition.Nodes) == 0 || p.stepped[i] || r.Held || r.Leader == 0 {
			continue
		}
		to := p.byID[pl.partition.Nodes[0]]
		if to.ID == r.Leader || !to.leads() || !to.takesLoad() || !r.VotesOn(to.ID) || to.handed >= leaderMoves {
			continue
		}
		if after := to.load.Plus(r.Load); r.Load.Work == 0 || !p.busy(after.Times(2)) || after.Work <= (relieved+margin)*fair {
			to.handed++
			p.moveLeader(i, to, "node %d is to lead %s, so that the keyspace's leaders are even", to.ID, pl.name)
		}
	}
}
