package rebalance

import "github.com/rangekv/rangekv/kv"

// View is what planning knows of a cluster.
type View struct {
	Settings kv.Settings `json:"settings"`
	// Nodes are in order of ID. They leave out the removed, unless a range names one.
	Nodes []Node `json:"nodes"`
	// Ranges are in key order.
	Ranges []Range   `json:"ranges"`
	Oracle kv.NodeID `json:"oracle"`
	// Keyspaces give their ranges boundaries and nodes to prefer. A range whose keyspace is not listed has neither.
	Keyspaces []kv.Keyspace `json:"keyspaces,omitempty"`
	// Layouts, which may be nil, are those of an earlier plan. They only save work.
	Layouts *Layouts `json:"-"`
	// LastNode is the highest ID that a node has had, removed ones included.
	LastNode kv.NodeID `json:"last_node,omitempty"`
	// Steady is set unless the whole load has just risen or fallen. Nodes report
	// at different times, so their loads cannot be compared then.
	Steady bool `json:"steady"`
	// Calm is set once the whole load has stayed below range.busy_rate for some time.
	Calm bool `json:"calm"`
	// Copies is how many replicas a node may be sending at once, and receiving.
	Copies int `json:"copies"`
}

// Node is a node in a View.
type Node struct {
	kv.Node
	State kv.NodeState `json:"state"`
	Disk  kv.Disk      `json:"disk"`
	// Unsettled is set while load is on its way to it or from it, and so is not known.
	Unsettled bool `json:"unsettled,omitempty"`
	// CopyRate is the bytes a second that its throttle allows now.
	CopyRate float64 `json:"copy_rate"`
}

// Range is a range in a View.
type Range struct {
	*kv.Descriptor
	Leader kv.NodeID `json:"leader"`
	Bytes  int64     `json:"bytes"`
	Load   kv.Load   `json:"load,omitzero"`
	Shape  kv.Shape  `json:"shape,omitzero"`
	// Changing is set during a change, whose Move already counts as made.
	Changing bool    `json:"changing,omitempty"`
	Move     kv.Move `json:"move,omitzero"`
	// Held is set for a while after an operator changes it. Only what keeps it safe overrides that.
	Held bool `json:"held,omitempty"`
	// Cold is set once it has had next to no load for range.cool_after.
	Cold bool `json:"cold,omitempty"`
	// Detour is set if it is empty, and its load is of scans that only pass through it.
	Detour bool `json:"detour,omitempty"`
	// Hot is set if the last plan had it among the Hot.
	Hot bool `json:"hot,omitempty"`
}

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
