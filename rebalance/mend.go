package rebalance

import (
	"fmt"

	"github.com/rangekv/rangekv/kv"
)

// systemReplicas is how many the system range has where the nodes allow it,
// since every write depends on that range.
const systemReplicas = 5

// fault is what is wrong with a range's placement. The lower, the more urgent.
type fault uint8

const (
	lost fault = iota
	tooFew
	tooMany
	crowded
	draining
	sound
)

func (p *planner) wantedBySystem() int {
	room := 0
	for _, d := range p.domains {
		room += min(d.members, perDomain(systemReplicas))
	}
	if room >= systemReplicas {
		return max(int(p.Settings.Replicas), systemReplicas)
	}
	return int(p.Settings.Replicas)
}

func (p *planner) wanted(r *Range) int {
	if r.ID == kv.SystemRange {
		return p.systemReplicas
	}
	return int(p.Settings.Replicas)
}

// diagnose returns a range's worst fault, and the replica that is most to blame.
func (p *planner) diagnose(i int) (worst fault, blamed *node) {
	r := &p.Ranges[i]
	worst, wanted := sound, p.wanted(r)
	for _, replica := range r.Replicas {
		n, f := p.byID[replica.Node], sound
		switch {
		case n.State == kv.Dead:
			f = lost
		case p.inDomain(r, n.domain, nil) > perDomain(wanted):
			f = crowded
		case !n.staying():
			f = draining
		}
		if blamed == nil || f < worst || f == worst && ratherLose(n, blamed, p.plots[i]) {
			worst, blamed = f, n
		}
	}
	switch {
	case worst == lost:
	case len(r.Replicas) < wanted:
		return tooFew, nil
	case len(r.Replicas) > wanted:
		worst = tooMany
	}
	return worst, blamed
}

func ratherLose(a, b *node, pl *plot) bool {
	if keepA, keepB := a.staying() && a.up(), b.staying() && b.up(); keepA != keepB {
		return keepB
	}
	if keepA, keepB := pl.wants(a.ID), pl.wants(b.ID); keepA != keepB {
		return keepB
	}
	return a.fill() > b.fill()
}

// mend plans what makes ranges safe, the most urgent first.
func (p *planner) mend() {
	var faulty [sound][]int
	for i := range p.Ranges {
		if r := &p.Ranges[i]; p.known(r.Descriptor) {
			f, _ := p.diagnose(i)
			if f <= tooFew {
				p.plan.Short = append(p.plan.Short, i)
			}
			if f == sound {
				// Without a quorum, no later phase could change it.
				p.stepped[i] = p.stepped[i] || !p.hasQuorum(r)
			} else if !p.stepped[i] {
				faulty[f] = append(faulty[f], i)
			}
		}
	}
	for _, indexes := range faulty {
		for _, i := range indexes {
			// A range that cannot be put right still has its load spread.
			unmet := p.plan.UnmetCount
			p.mendRange(i)
			p.stepped[i] = p.plan.UnmetCount == unmet || !p.hasQuorum(&p.Ranges[i])
		}
	}
	p.rank()
}

func (p *planner) hasQuorum(r *Range) bool {
	return r.HasQuorum(func(id kv.NodeID) bool { return p.byID[id].up() })
}

func (p *planner) mendRange(i int) {
	r := &p.Ranges[i]
	f, from := p.diagnose(i)
	wanted := p.wanted(r)
	if !p.hasQuorum(r) {
		p.unmet(r, f, from, "it has no quorum to change it with")
		return
	}
	acts := f <= tooFew || !p.Settings.RebalancePaused
	if len(r.Replicas) > wanted {
		if !p.outlivesLoss(r, from) {
			p.unmet(r, f, from, fmt.Sprintf("too few of its other nodes are up to do without node %d", from.ID))
		} else if acts {
			p.move(i, from, nil, "%s", p.describe(r, f, from))
		}
		return
	}
	limit := perDomain(wanted)
	able, open := p.takers(r, from, limit)
	if able == 0 && f <= tooFew {
		// A copy in the wrong domain is better than none. It is then reported.
		limit = wanted
		able, open = p.takers(r, from, limit)
	}
	switch {
	case able == 0 && limit == wanted:
		p.unmet(r, f, from, "no other node is live and has room")
	case able == 0:
		p.unmet(r, f, from, fmt.Sprint("no node in another ", p.Settings.Survive, " is live and has room"))
	case acts && open > 0 && p.canSend(r):
		to, later := p.preferred(r, from, limit)
		if size := p.size(r); to == nil && !later {
			to = p.best(r, from, limit, func(n *node) float64 { return (n.bytes + size) / n.share })
		}
		if to != nil {
			p.move(i, from, to, "%s", p.describe(r, f, from))
		} else if open == able && !later {
			p.unmet(r, f, from, "it is too large for the room that other nodes have")
		}
	}
}

// outlivesLoss reports whether the range's other replicas have a quorum up.
func (p *planner) outlivesLoss(r *Range, from *node) bool {
	up := 0
	for _, replica := range r.Replicas {
		up += count(replica.Node != from.ID && p.byID[replica.Node].up())
	}
	return up > (len(r.Replicas)-1)/2
}

func (p *planner) describe(r *Range, f fault, blamed *node) string {
	switch {
	case f == lost:
		return fmt.Sprintf("node %d is dead", blamed.ID)
	case f == tooFew || f == tooMany:
		return fmt.Sprintf("it has %d replicas, and should have %d", len(r.Replicas), p.wanted(r))
	case f == crowded:
		return fmt.Sprintf("it would lose its quorum with %s", blamed.domain.name)
	case blamed.Standing == kv.Leaving:
		return fmt.Sprintf("node %d is being decommissioned", blamed.ID)
	default:
		return fmt.Sprintf("the disk of node %d is nearly full", blamed.ID)
	}
}

func (p *planner) unmet(r *Range, f fault, blamed *node, obstacle string) {
	p.report(r, "%s, and %s", p.describe(r, f, blamed), obstacle)
}

// report lists a range as unmet, unless it is listed already.
func (p *planner) report(r *Range, reason string, args ...any) {
	if p.reported[r] {
		return
	}
	p.reported[r] = true
	if p.plan.UnmetCount++; len(p.plan.Unmet) < maxUnmet {
		p.plan.Unmet = append(p.plan.Unmet, kv.Unmet{Range: r.ID, Reason: fmt.Sprintf(reason, args...)})
	}
}
