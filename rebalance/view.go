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

func (n *Node) up() bool { return n.State == kv.Live || n.State == kv.Stopping }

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
