package rebalance

import (
	"cmp"
	"math"
	"slices"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/split"
)

const (
	// Work leaves a node that has more than overloaded times the mean, until it
	// has at most relieved times. The gap keeps noise from moving it.
	overloaded = 1.35
	relieved   = 1.05
	// margin, as a part of the mean, is how much better off a move must leave things.
	margin = 0.1

	// A key is hot from hotKey times a node's fair share of the work, until it
	// is down to cooledKey times.
	hotKey    = 0.75
	cooledKey = 0.4

	// followerPart is what a write costs a follower, against what it costs the leader.
	followerPart = 0.75
	// gatherBelow is the gatheredLoad up to which leaders are better together.
	// Spread over three nodes, the same writes take about this much more work.
	gatherBelow = 1.45

	// smallCluster is the most ranges whose leaders gather at the oracle.
	smallCluster = 32
	// leaderMoves bounds the leaders that leave one node in one pass.
	leaderMoves = 32
)

func (p *planner) busy(load kv.Load) bool { return load.Total() >= float64(p.Settings.RangeBusyRate) }

// matters reports whether the range has load enough for its leader's place to count.
func (p *planner) matters(r *Range) bool { return p.busy(r.Load.Times(4)) }

// awaitsRelief reports whether a range may soon have to split or move for its
// load. A range makes one change at a time, so a slow copy would hold that up.
func (p *planner) awaitsRelief(r *Range, fair float64) bool {
	leader := p.byID[r.Leader]
	return p.matters(r) && (!p.Steady || leader.Unsettled || leader.load.Work > overloaded*fair)
}

// fairShare returns the work that each node would have if it were spread evenly.
func (p *planner) fairShare() float64 {
	nodes := 0
	for _, n := range p.nodes {
		nodes += count(n.leads())
	}
	return p.totalLoad().Work / float64(max(nodes, 1))
}

func (p *planner) totalLoad() (total kv.Load) {
	for i := range p.Ranges {
		total = total.Plus(p.Ranges[i].Load)
	}
	return total
}

// small reports whether so few ranges count that their leaders may gather. Hashed
// and hidden ones are many from the start, and count only by their load.
func (p *planner) small() bool {
	var hashed kv.Load
	ranges := 0
	for i := 0; i < len(p.Ranges) && ranges <= smallCluster; i++ {
		if r := &p.Ranges[i]; p.plots[i].hashed() {
			hashed = hashed.Plus(r.Load)
		} else {
			ranges += count(kv.KeyspaceOf(r.Span.Start).Class() == kv.Ordered || p.matters(r))
		}
	}
	return ranges <= smallCluster && !p.busy(hashed)
}

// leads reports whether the node may be given leaderships.
func (n *node) leads() bool { return n.State == kv.Live && n.Standing == kv.Member }

func (n *node) takesLoad() bool { return !n.hot && !n.Unsettled }

// markHot finds the ranges of one hot key each, and adds every range's load to its nodes.
func (p *planner) markHot() {
	fair := p.fairShare()
	for i := range p.Ranges {
		r := &p.Ranges[i]
		leader := p.node(r.Leader)
		if leader == nil || r.Load.Work == 0 || !p.known(r.Descriptor) {
			continue
		}
		if to := p.node(r.Move.To); to != nil && r.Move.From == r.Leader && r.Changing {
			leader = to
		}
		own := r.Load
		if r.Span.Single() && len(r.Replicas) > 1 &&
			(p.busy(own) && own.Work > hotKey*fair || r.Hot && p.busy(own.Times(2)) && own.Work > cooledKey*fair) {
			p.plan.Hot, p.stepped[i], leader.hot = append(p.plan.Hot, r.ID), true, true
			var each kv.Load
			own, each = own.Spread(len(r.Replicas))
			for _, replica := range r.Replicas {
				n := p.byID[replica.Node]
				n.load = n.load.Plus(each)
			}
		}
		leader.load = leader.load.Plus(own)
	}
}

// spreadLoad evens out the work of a busy cluster by the cheapest means that
// will do: by moving leaders, else their replicas, else by splitting. So a
// cluster that is idle, or evenly loaded, is never shredded.
func (p *planner) spreadLoad() {
	if p.Calm && p.small() {
		p.gather("the cluster is lightly loaded")
		return
	}
	if !p.Steady {
		return
	}
	fair := p.fairShare()
	led := map[*node][]int{}
	for i := range p.Ranges {
		if r := &p.Ranges[i]; r.Load.Work > 0 && !p.stepped[i] && !r.Held && p.node(r.Leader) != nil && !p.isolate(i, fair) {
			led[p.byID[r.Leader]] = append(led[p.byID[r.Leader]], i)
		}
	}
	// Between the two thresholds leaders stay as they are, so that noise moves none.
	if gathered := p.gatheredLoad(); gathered <= gatherBelow+margin/2 {
		if gathered <= gatherBelow {
			p.gather("the load is mostly writes, which every node applies wherever they are led")
		}
		return
	}
	for _, n := range p.nodes {
		switch {
		case !n.up() || n.Unsettled:
		case n.hot:
			p.shedLeaders(n, led[n], fair, "node %d leads a hot key", n.ID)
		case p.busy(n.load) && n.load.Work > overloaded*fair:
			p.relieve(n, led[n], fair)
		}
	}
}

// gatheredLoad returns how many times the mean work a node would have if it led
// every range, counting what followers do. That is low only if every node holds
// every range and the load is mostly writes. Spreading those relieves no
// node much, and has each sync and send its own small batches.
func (p *planner) gatheredLoad() float64 {
	nodes := len(p.nodes)
	if int64(nodes) > p.Settings.Replicas || len(p.plan.Hot) > 0 || !p.small() {
		return math.Inf(1)
	}
	total := p.totalLoad()
	if !p.busy(total) {
		return math.Inf(1)
	}
	follower := min(total.Writes*split.WriteWork, total.Work) * followerPart
	return total.Work * float64(nodes) / (total.Work + follower*float64(nodes-1))
}

// gather saves each write of a small cluster two hops.
func (p *planner) gather(why string) {
	oracle := p.node(p.Oracle)
	for i := range p.Ranges {
		r := &p.Ranges[i]
		if !p.stepped[i] && !r.Held && r.Leader != 0 && r.Leader != p.Oracle && oracle != nil && oracle.leads() && r.VotesOn(p.Oracle) &&
			!p.plots[i].hashed() && p.mayLead(r, p.Oracle) {
			p.moveLeader(i, oracle, "%s, and node %d has the oracle", why, p.Oracle)
		}
	}
}

func (p *planner) moveLeader(i int, to *node, reason string, args ...any) {
	r := &p.Ranges[i]
	p.shift(r.Load, p.byID[r.Leader], to)
	p.step(i, Step{Kind: MoveLeader, From: r.Leader, To: to.ID}, reason, args...)
}

func (p *planner) shift(load kv.Load, from, to *node) {
	from.load, to.load = from.load.Plus(load.Times(-1)), to.load.Plus(load)
}

// isolate gives a hot key a range of its own, by a split on each side of it.
func (p *planner) isolate(i int, fair float64) bool {
	r := &p.Ranges[i]
	key, load := string(r.Shape.HotKey), r.Load.Times(r.Shape.HotShare)
	if !p.busy(load) || load.Work <= hotKey*fair || r.Span.Single() || len(r.Replicas) == 1 || !r.Span.Contains(key) {
		return false
	}
	boundary := key
	if key == r.Span.Start {
		if r.Load.Passing >= load.Total()/2 {
			return false // they would only go on to the next range
		}
		boundary += "\x00"
	}
	p.step(i, Step{Kind: Split, Key: boundary}, "the key %.80q takes %.0f requests a second, and gets a range of its own",
		kv.UserKey(key), load.Total())
	return true
}

func (p *planner) relieve(n *node, led []int, fair float64) {
	const reason = "node %d has %.1f times the mean load"
	ratio := n.load.Work / fair
	p.shedLeaders(n, led, fair, reason, n.ID, ratio)
	slices.SortStableFunc(led, func(a, b int) int { return cmp.Compare(p.Ranges[b].Load.Work, p.Ranges[a].Load.Work) })
	for _, i := range led[:min(len(led), leaderMoves)] {
		r := &p.Ranges[i]
		if n.load.Work <= overloaded*fair {
			return
		}
		if p.stepped[i] {
			continue
		}
		to := p.coolest(r, n)
		switch {
		case to != nil && to.load.Work+r.Load.Work < min(overloaded*fair, n.load.Work-margin*fair) && p.matters(r):
			p.shift(r.Load, n, to)
			p.move(i, n, to, reason+", and no follower has room for this range's", n.ID, ratio)
		case p.splittable(r, fair):
			p.splitLoad(i, n, to, fair)
		}
	}
}

// splittable is false if about half the load is passing, since the cut would then leave that a Detour.
func (p *planner) splittable(r *Range, fair float64) bool {
	const mostPassing = 0.4
	return p.busy(r.Load) && r.Load.Work > fair/2 && r.Shape.Divisible && r.Load.Passing < mostPassing*r.Load.Total()
}

// shedLeaders moves leaderships to followers until the node is relieved or, if
// it leads a hot key, has no others.
func (p *planner) shedLeaders(n *node, led []int, fair float64, reason string, args ...any) {
	for range leaderMoves {
		best, to, peak := 0, (*node)(nil), math.Inf(1)
		for _, i := range led {
			r := &p.Ranges[i]
			follower := p.coolestFollower(r)
			if p.stepped[i] || follower == nil {
				continue
			}
			after := follower.load.Work + r.Load.Work
			// A move that only overloads another node is no use if the range can split.
			helps := n.hot || after < n.load.Work-margin*fair && (after <= overloaded*fair || !p.splittable(r, fair))
			if busier := max(after, n.load.Work-r.Load.Work); helps && busier < peak {
				best, to, peak = i, follower, busier
			}
		}
		if to == nil || !n.hot && n.load.Work <= relieved*fair {
			return
		}
		p.moveLeader(best, to, reason, args...)
	}
}

func (p *planner) coolestFollower(r *Range) (best *node) {
	for _, replica := range r.Replicas {
		n := p.byID[replica.Node]
		if n.ID != r.Leader && replica.Role == kv.Voter && n.leads() && n.takesLoad() && p.mayLead(r, n.ID) &&
			(best == nil || n.load.Work < best.load.Work) {
			best = n
		}
	}
	return best
}

// coolest returns the least loaded node that could take the leader's replica, or nil.
func (p *planner) coolest(r *Range, leader *node) *node {
	if !p.canSend(r) || p.plotOf(r).hashed() {
		return nil
	}
	eligible := func(n *node) bool { return n.takesLoad() && p.welcomes(r, leader, n) }
	best := p.best(r, leader, perDomain(len(r.Replicas)), func(n *node) float64 {
		if !eligible(n) {
			return math.Inf(1)
		}
		return n.load.Work
	})
	if best == nil || !eligible(best) {
		return nil
	}
	return best
}

// splitLoad cuts a range at a whole number of fair shares, so that few ranges
// are needed, and has the child led by the coolest node: a follower, or newcomer.
func (p *planner) splitLoad(i int, n, newcomer *node, fair float64) {
	r := &p.Ranges[i]
	parts := max(math.Round(r.Load.Work/fair), 2)
	step := Step{Kind: Split, Share: math.Floor(parts/2) / parts}
	if r.Load.Work < 1.5*fair {
		// Half of such a range would only overload the node that took it.
		step.Share = min(step.Share, (n.load.Work-fair)/r.Load.Work)
	}
	child := &Range{Descriptor: r.Descriptor, Leader: r.Leader, Bytes: int64(float64(r.Bytes) * step.Share), Load: r.Load.Times(step.Share)}
	to := p.coolestFollower(r)
	// A copy is worth it to a node that is clearly cooler, or that is short of bytes anyway.
	if newcomer != nil && (to == nil || newcomer.load.Work < to.load.Work-margin*fair || newcomer.load.Work <= to.load.Work && newcomer.fill() < 1) {
		to, step.From, step.Bytes = newcomer, n.ID, child.Bytes
		p.account(child, n, to)
	}
	if to == nil {
		return
	}
	step.To = to.ID
	p.shift(child.Load, n, to)
	p.step(i, step, "it takes %.0f requests a second, which is %.1f times a node's fair share", r.Load.Total(), r.Load.Work/fair)
}
