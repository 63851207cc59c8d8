package kv

import "time"

// The JSON bodies of administrative operations.

// InitSpec is what an operator chooses about a new cluster.
type InitSpec struct {
	Replicas int `json:"replicas"`
	// Survive is empty for the widest level that the localities allow.
	Survive Level `json:"survive"`
}

// Probe asks a node which cluster it belongs to.
type Probe struct {
	From Node `json:"from"`
	// Reserve asks a node with no cluster to wait for the one that From is
	// founding. A probe without it ends that wait.
	Reserve bool `json:"reserve"`
}

// ProbeAnswer answers a Probe.
type ProbeAnswer struct {
	Node Node `json:"node"`
	// Cluster is empty until the node has one.
	Cluster string `json:"cluster"`
	// Replaces is that cluster's setting.
	Replaces string `json:"replaces,omitempty"`
	// Contacts are the addresses through which it hopes to join.
	Contacts []string `json:"contacts"`
}

// NodeState is a node's health, as the system range's leader sees it.
type NodeState string

// The states of a node.
const (
	Live     NodeState = "live"
	Stopping NodeState = "stopping"
	Suspect  NodeState = "suspect"
	Dead     NodeState = "dead"
)

// Overview is the current catalog, and the health of its nodes.
type Overview struct {
	Catalog Catalog              `json:"catalog"`
	States  map[NodeID]NodeState `json:"states"`
	Disks   map[NodeID]Disk      `json:"disks"`
	// Unmet are the first of the ranges that cannot be placed as the settings
	// ask, and UnmetCount how many there are.
	Unmet      []Unmet `json:"unmet"`
	UnmetCount int     `json:"unmet_count"`
}

// Unmet is a range that cannot be placed as the settings ask, and why.
type Unmet struct {
	Range  RangeID `json:"range"`
	Reason string  `json:"reason"`
}

// Pin keeps the versions that a reader needs. With no Revision it renews a
// snapshot or, with no Until either, is a release.
type Pin struct {
	ID       uint64   `json:"id"`
	Revision Revision `json:"revision"`
	// Until, unless zero, makes it a snapshot, which lapses at that cluster time and not after PinLife.
	Until Revision `json:"until,omitempty"`
	// Limited is set for a token with limits, which keeps nothing older than MaxPinAge.
	Limited bool `json:"limited,omitempty"`
}

const (
	// PinLife is how long a pin holds unless it is renewed.
	PinLife = 30 * time.Second
	// MaxPinAge bounds the history that a Limited pin keeps, and how far ahead any Until is.
	MaxPinAge = 24 * time.Hour
)

// KeyspaceChange alters a keyspace. What is nil stays as it is.
type KeyspaceChange struct {
	Name      string         `json:"name"`
	MaxFanout *int           `json:"max_fanout,omitempty"`
	History   *time.Duration `json:"history,omitempty"`
	Restoring *string        `json:"restoring,omitempty"`
}

// PlacementChange sets a keyspace's placement of a prefix or, with Clear, removes it.
type PlacementChange struct {
	Keyspace string `json:"keyspace"`
	Placement
	Clear bool `json:"clear,omitempty"`
}

// Decommission starts to empty a node, or with Cancel stops.
type Decommission struct {
	Node   NodeID `json:"node"`
	Cancel bool   `json:"cancel"`
}

// Event is something that the cluster did or met, and why.
type Event struct {
	Time time.Time `json:"time"`
	// Kind is one of split, merge, move, lead, hot, node, keyspace, index, setting and token.
	Kind  string  `json:"kind"`
	Range RangeID `json:"range,omitempty"`
	// Child is the range that a split made.
	Child  RangeID `json:"child,omitempty"`
	What   string  `json:"what"`
	Reason string  `json:"reason"`
}

// HoldByHand is how long the rebalancer leaves alone what an operator has placed.
const HoldByHand = 10 * time.Minute

// Order qualifies a request to change a range.
type Order struct {
	Move
	// Reason is the rebalancer's. It is empty if an operator asks.
	Reason string `json:"reason,omitempty"`
	// Share, if set, has the leader choose a boundary that gives the child this
	// part of the range's work.
	Share float64 `json:"share,omitempty"`
}

// DigestID names the digests that one OpChecksum began.
type DigestID struct {
	Range RangeID `json:"range"`
	Index uint64  `json:"index"`
}

// Digest sums up a replica's data at one log index.
type Digest struct {
	Sum uint64 `json:"sum"`
	// Counted is what the store holds, and Recorded what the range's writes and
	// splits say that it should.
	Counted  Usage `json:"counted"`
	Recorded Usage `json:"recorded"`
	// WrongEntries counts those that its local indexes lack, or should not have.
	WrongEntries int64 `json:"wrong_entries,omitempty"`
}
