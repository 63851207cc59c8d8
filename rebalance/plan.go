package rebalance

import "github.com/rangekv/rangekv/kv"

// Kind says what a step does.
type Kind string

// The kinds of step.
const (
	MoveReplica Kind = "move"
	MoveLeader  Kind = "lead"
	Split       Kind = "split"
	// Merge has the range take in its right neighbour, which ends at Key.
	Merge Kind = "merge"
)

// Step is one thing to do to one range.
type Step struct {
	Kind Kind
	// Range is as planned for. The step is refused if it has since changed.
	Range *kv.Descriptor
	// Index is the range's in the view.
	Index int
	// Order has the reason, and the move: of a replica, a leader or a split's child.
	kv.Order
	// Key is a split's boundary, unless the order has a Share.
	Key string
	// Required is set if the keyspace's scheme or placements call for that boundary.
	Required bool
	// Bytes is what the step copies.
	Bytes int64
}

// Plan is what to do next. A balanced cluster gets no steps.
type Plan struct {
	Steps []Step
	// Unmet are the first of the ranges that no step can put right, and UnmetCount how many there are.
	Unmet      []kv.Unmet
	UnmetCount int
	// Short are the ranges that lack a live replica for good, by their index in the view.
	Short []int
	// Hot are the ranges of one hot key each, whose gets are to spread over their replicas.
	Hot []kv.RangeID
	// Layouts are for the next view.
	Layouts *Layouts

	planner *planner
}

// maxUnmet bounds Plan.Unmet.
const maxUnmet = 100

// Next plans, in this order: to restore lost replicas; to meet the rule on
// failure domains; to drain nodes that are leaving or filling up; to meet
// schemes and placements; to spread load; to merge small, cold neighbours; and to spread bytes.
func Next(view View) *Plan {
	p := newPlanner(&view)
	p.mend()
	p.prefer()
	p.markHot()
	if !view.Settings.RebalancePaused {
		p.spreadLoad()
		p.returnLeaders()
		p.merge()
		p.spreadBytes()
	}
	return &p.plan
}

// PlaceChild returns the move that puts a split's child where it belongs, which
// is none unless that evens out the nodes' bytes.
func (plan *Plan) PlaceChild(parent *kv.Descriptor, bytes int64) kv.Move {
	p := plan.planner
	if p.Settings.RebalancePaused || !p.known(parent) {
		return kv.Move{}
	}
	child := &Range{Descriptor: parent, Bytes: bytes}
	if pl := p.plotOf(child); pl != nil && parent.Span.End > pl.span.End {
		return kv.Move{}
	}
	from, to := p.byteMove(child, loosely)
	if to == nil {
		return kv.Move{}
	}
	p.account(child, from, to)
	return kv.Move{From: from.ID, To: to.ID}
}
