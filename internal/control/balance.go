package control

import (
	"slices"
	"time"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rebalance"
)

const (
	// warmUp leaves a new leader time to hear from every range.
	warmUp = 2500 * time.Millisecond
	// A plan is made every planEvery, or after planSoonest if a change has ended.
	// Each range adds planPerRange to both, which keeps planning a small part of a core.
	planEvery    = 500 * time.Millisecond
	planSoonest  = 100 * time.Millisecond
	planPerRange = 100 * time.Microsecond
	// restingFactor stretches that part while there is no load, no news and nothing to do.
	restingFactor = 15

	// orderLife is how long a step is taken to be under way with no word of it.
	orderLife = 2500 * time.Millisecond
	// calmAfter keeps a pause in the load from undoing its spread.
	calmAfter = 30 * time.Second
	// Once the whole load has changed by loadShift times, every node has had a
	// whole second of it to report after steadyAfter.
	loadShift   = 1.5
	steadyAfter = 1500 * time.Millisecond
	// A range is warm from this part of range.busy_rate, so merging is far from splitting.
	warmFraction = 0.1
	// detourAfter is how long scans go through an empty range before it is merged out of their way.
	detourAfter = 20 * time.Second
	// copiesPerNode is how many replicas a node sends at once, and receives.
	copiesPerNode = 3
)

// balancer is what planning remembers from one pass to the next.
type balancer struct {
	plannedAt, busyAt time.Duration
	// total is the load as of shiftedAt, when it last changed by more than loadShift times.
	total           float64
	shiftedAt       time.Duration
	planning, hurry bool
	// restingIn, unless zero, is the version of the catalog under which the cluster is at rest.
	restingIn uint64
	plan      *rebalance.Plan
	dead      map[kv.NodeID]bool
	// shortSince has when each range that lacks a replica was first seen to.
	shortSince map[kv.RangeID]time.Duration
	stats      Stats
}

// order is a step that has been handed out.
type order struct {
	rebalance.Step
	until time.Duration
}

// Stats describe the rebalancer in this term.
type Stats struct {
	Unmet, Short int
	// Restored counts the ranges that have got their replicas back, in RestoreTime between them.
	Restored    uint64
	RestoreTime time.Duration
}

// Stats returns the rebalancer's present figures.
func (c *Control) Stats() Stats { return c.balancer.stats }

func newBalancer(now time.Duration) balancer {
	return balancer{plannedAt: now + warmUp, busyAt: now, dead: map[kv.NodeID]bool{}}
}

// report takes what a node says of the ranges that it leads, and returns those that are hot.
func (c *Control) report(report kv.Report) (kv.Reply, error) {
	var hot []kv.RangeID
	c.Stir()
	for _, r := range report.Ranges {
		entry := c.directory.byID[r.ID]
		if entry == nil || r.Term < entry.last.Term || r.Epoch < entry.desc.Epoch || r.Term == entry.last.Term && report.At < entry.reportedAt {
			continue
		}
		entry.reportedAt = report.At
		if entry.hot {
			hot = append(hot, r.ID)
		}
		c.noteLeader(entry, report.Node, r)
		c.noteOrphans(entry.desc.Span.Start, r.Orphaned)
		switch {
		case !r.Measured:
			r.Load = entry.last.Load
		case entry.last.Measured && r.Load.Work < loadShift*entry.last.Load.Work && entry.last.Load.Work < loadShift*r.Load.Work:
			// Noise is smoothed, and a real change is not.
			r.Load = r.Load.Plus(entry.last.Load).Times(0.5)
		}
		if r.Manual && !entry.desc.Manual {
			marked := *entry.desc
			marked.Manual, entry.desc = true, &marked
		}
		if entry.leader, entry.last = report.Node, r; r.State != kv.Active {
			entry.ordered = order{}
		}
	}
	return kv.Reply{Value: kv.JSON(hot)}, nil
}

// noteLeader records a leader that was moved on purpose.
func (c *Control) noteLeader(entry *listing, node kv.NodeID, r kv.RangeReport) {
	switch o := entry.ordered; {
	case o.Kind == rebalance.MoveLeader && o.To == node:
		c.event("lead", r.ID, o.Reason, "the leader went from node %d to node %d", o.From, node)
		entry.ordered = order{}
	case r.Held && entry.leader != node && entry.leader != 0:
		c.event("lead", r.ID, byOperator, "the leader went from node %d to node %d", entry.leader, node)
	}
}

func (c *Control) view() rebalance.View {
	b, settings := &c.balancer, c.catalog.Settings
	view := rebalance.View{
		Settings: settings, Nodes: c.nodes(), Keyspaces: c.catalog.Keyspaces, Oracle: c.self, Copies: copiesPerNode,
		Ranges: make([]rebalance.Range, 0, c.directory.ranges.Len()), LastNode: c.cluster.LastNode,
	}
	if b.plan != nil {
		view.Layouts = b.plan.Layouts
	}
	unsettled, removed := map[kv.NodeID]bool{}, map[kv.NodeID]bool{}
	for _, node := range c.catalog.Nodes {
		removed[node.ID] = node.Standing == kv.Removed
	}
	total, busy := 0.0, float64(settings.RangeBusyRate)
	for entry := range c.directory.ranges.Values() {
		last := &entry.last
		r := rebalance.Range{
			Descriptor: entry.desc, Leader: entry.leader, Bytes: last.Bytes, Load: last.Load, Shape: last.Shape,
			Changing: last.State != kv.Active, Move: last.Move, Held: last.Held || c.now < entry.heldUntil, Hot: entry.hot,
		}
		if o := entry.ordered; c.now < o.until {
			if r.Changing = true; o.Kind != rebalance.MoveLeader && (o.Kind != rebalance.Split || o.From != 0) {
				r.Move = o.Move
			}
		}
		if total += r.Load.Total(); r.Load.Total() >= warmFraction*busy {
			entry.warmAt = c.now
		}
		if r.Load.Total() >= busy/4 && entry.shifting(c.now) {
			unsettled[entry.leader], unsettled[last.Move.To], unsettled[entry.ordered.To] = true, true, true
		}
		for _, replica := range r.Replicas {
			if removed[replica.Node] {
				c.recall(&view, replica.Node)
			}
		}
		// A range that has never reported may be of any size.
		r.Cold = c.now-entry.warmAt >= settings.CoolAfter && entry.leader != 0
		r.Detour = entry.detour(c.now, warmFraction*busy)
		view.Ranges = append(view.Ranges, r)
	}
	if total >= busy {
		b.busyAt = c.now
	}
	if total > loadShift*b.total || b.total > loadShift*total {
		b.total, b.shiftedAt = total, c.now
	}
	view.Calm, view.Steady = c.now-b.busyAt >= calmAfter, c.now-b.shiftedAt >= steadyAfter
	for i := range view.Nodes {
		view.Nodes[i].Unsettled = unsettled[view.Nodes[i].ID]
	}
	return view
}

// detour reports whether the range has for long been empty, and warm only with scans that pass through.
func (l *listing) detour(now time.Duration, warm float64) bool {
	if load := l.last.Load; l.last.Bytes > 0 || load.Passing < warm || load.Total()-load.Passing >= warm {
		l.detourSince = 0
	} else if l.detourSince == 0 {
		l.detourSince = now
	}
	return l.detourSince != 0 && now-l.detourSince >= detourAfter
}

// shifting reports whether the range's load is being divided, or is changing
// nodes, or has not been measured since. The copy of a follower changes nothing.
func (l *listing) shifting(now time.Duration) bool {
	state, from := l.last.State, l.last.Move.From
	if now < l.ordered.until {
		if state, from = kv.Splitting, l.ordered.From; l.ordered.Kind == rebalance.MoveReplica {
			state = kv.Moving
		}
	}
	return !l.last.Measured || state != kv.Active && (state != kv.Moving || from == l.leader)
}

// Stir notes news that may give the rebalancer something to do.
func (c *Control) Stir() { c.balancer.restingIn = 0 }

// BeginPlan returns a view to plan from, if it is time to. TakePlan must follow.
func (c *Control) BeginPlan(now time.Duration) (rebalance.View, bool) {
	b, wait := &c.balancer, planEvery
	perRange := planPerRange
	if b.hurry {
		wait = planSoonest
	} else if b.restingIn == c.catalog.Version {
		perRange *= restingFactor
	}
	if b.planning || now-b.plannedAt < wait+time.Duration(c.directory.ranges.Len())*perRange {
		return rebalance.View{}, false
	}
	c.now, b.planning, b.hurry = now, true, false
	view := c.view()
	c.watchNodes(&view)
	return view, true
}

// Order is a request for a range's leader.
type Order struct {
	Leader  kv.NodeID
	Request kv.Request
}

// TakePlan takes the plan made from a view, and returns the orders that carry it out.
func (c *Control) TakePlan(now time.Duration, view *rebalance.View, plan *rebalance.Plan) (orders []Order) {
	b := &c.balancer
	c.now, b.planning, b.plannedAt, b.plan = now, false, now, plan
	if b.restingIn = 0; len(plan.Steps) == 0 && b.total == 0 &&
		!slices.ContainsFunc(view.Nodes, func(n rebalance.Node) bool { return n.State != kv.Live && n.Standing != kv.Removed }) {
		b.restingIn = c.catalog.Version
	}
	c.noteShort(view, plan)
	c.noteHot(view, plan)
	for _, step := range plan.Steps {
		entry := c.directory.byID[step.Range.ID]
		if entry == nil || entry.desc.Epoch != step.Range.Epoch {
			continue
		}
		entry.ordered = order{Step: step, until: now + orderLife}
		request := kv.Request{Range: step.Range.ID, Epoch: step.Range.Epoch, Key: step.Range.Span.Start, Value: kv.JSON(step.Order)}
		switch step.Kind {
		case rebalance.MoveReplica:
			request.Op = kv.OpMove
		case rebalance.MoveLeader:
			request.Op, request.Node = kv.OpLead, step.To
		case rebalance.Split:
			request.Op, request.Key = kv.OpSplit, max(step.Key, request.Key)
		case rebalance.Merge:
			request.Op, request.End = kv.OpMerge, step.Key
		}
		orders = append(orders, Order{Leader: entry.leader, Request: request})
	}
	return orders
}

func (c *Control) noteShort(view *rebalance.View, plan *rebalance.Plan) {
	b, short := &c.balancer, map[kv.RangeID]time.Duration{}
	for _, i := range plan.Short {
		id := view.Ranges[i].ID
		since, ok := b.shortSince[id]
		if !ok {
			since = c.now
		}
		short[id] = since
		delete(b.shortSince, id)
	}
	for _, since := range b.shortSince {
		b.stats.Restored, b.stats.RestoreTime = b.stats.Restored+1, b.stats.RestoreTime+c.now-since
	}
	b.shortSince, b.stats.Short, b.stats.Unmet = short, len(short), plan.UnmetCount
}

func (c *Control) noteHot(view *rebalance.View, plan *rebalance.Plan) {
	for i := range view.Ranges {
		r := &view.Ranges[i]
		hot := slices.Contains(plan.Hot, r.ID)
		if hot == r.Hot || c.directory.byID[r.ID] == nil {
			continue
		}
		c.directory.byID[r.ID].hot = hot
		if key := describeKey(r.Span.Start); hot {
			c.event("hot", r.ID, "it takes most of a node's fair share", "gets of %s go to every replica", key)
		} else {
			c.event("hot", r.ID, "it has cooled", "gets of %s go to its leader again", key)
		}
	}
}
