package kv

import (
	"fmt"
	"slices"
)

type (
	// NodeID names a data directory for as long as it exists. Zero is no node.
	NodeID uint32
	// RangeID names a range. It is never reused.
	RangeID uint64
	// ReplicaID is a replica's name in its Raft group. It is never reused there.
	ReplicaID uint64
	// Epoch rises with each published change of ownership, so that the epoch
	// over any one key only grows.
	Epoch uint64
)

// SystemRange holds the whole system keyspace and never splits.
const SystemRange RangeID = 1

// RangeState says which change, if any, a range is undergoing.
type RangeState uint8

// The states of a range.
const (
	Active RangeState = iota
	Splitting
	Moving
	Merging
)

func (s RangeState) String() string {
	switch s {
	case Splitting:
		return "SPLITTING"
	case Moving:
		return "MOVING"
	case Merging:
		return "MERGING"
	default:
		return "ACTIVE"
	}
}

// Role is a replica's part in its Raft group.
type Role uint8

// The roles. While any replica is Incoming or Outgoing the group is joint: a
// quorum is a majority of the old voters and a majority of the new.
const (
	Voter Role = iota
	Learner
	Incoming
	Outgoing
)

// Votes reports whether the role is among the old voters, and among the new.
func (r Role) Votes() (before, after bool) {
	return r == Voter || r == Outgoing, r == Voter || r == Incoming
}

// Replica is one node's copy of a range.
type Replica struct {
	ID   ReplicaID `json:"id"`
	Node NodeID    `json:"node"`
	Role Role      `json:"role,omitempty"`
}

// Move replaces a range's replica on From with one on To. With no From it only
// adds, and with no To it only removes.
type Move struct {
	From NodeID `json:"from,omitempty"`
	To   NodeID `json:"to,omitempty"`
}

// Descriptor says who owns a span. The copy in the range's replicated state is
// the authority; the directory and caches follow it. Replicas is never
// modified in place, so copies of a Descriptor may share it.
type Descriptor struct {
	ID       RangeID   `json:"id"`
	Span     Span      `json:"span"`
	Epoch    Epoch     `json:"epoch"`
	Replicas []Replica `json:"replicas"`
	// LastReplica is the highest ID that a replica has had.
	LastReplica ReplicaID `json:"last_replica"`
	// Manual is set if the boundary at Span.Start was asked for by hand.
	Manual bool `json:"manual,omitempty"`
}

// HasQuorum reports whether the voters on the nodes that count are a quorum.
func (d *Descriptor) HasQuorum(counts func(NodeID) bool) bool {
	var oldMargin, newMargin int
	for _, r := range d.Replicas {
		vote := -1
		if counts(r.Node) {
			vote = 1
		}
		before, after := r.Role.Votes()
		if before {
			oldMargin += vote
		}
		if after {
			newMargin += vote
		}
	}
	return oldMargin > 0 && newMargin > 0
}

// Joint reports whether the group is between two sets of voters.
func (d *Descriptor) Joint() bool {
	return slices.ContainsFunc(d.Replicas, func(r Replica) bool { return r.Role == Incoming || r.Role == Outgoing })
}

// Voters returns, in order, the nodes of the voters: of a joint group, the new ones.
func (d *Descriptor) Voters() []NodeID {
	nodes := make([]NodeID, 0, len(d.Replicas))
	for _, r := range d.Replicas {
		if _, votes := r.Role.Votes(); votes {
			nodes = append(nodes, r.Node)
		}
	}
	slices.Sort(nodes)
	return nodes
}

// VotesOn reports whether a node is among the Voters.
func (d *Descriptor) VotesOn(node NodeID) bool {
	r, ok := d.ReplicaOn(node)
	_, votes := r.Role.Votes()
	return ok && votes
}

// Dropped reports whether a replica was once in the group, and is no longer.
func (d *Descriptor) Dropped(id ReplicaID) bool { return id <= d.LastReplica && d.NodeOf(id) == 0 }

// ReplicaOn returns the replica on a node.
func (d *Descriptor) ReplicaOn(node NodeID) (Replica, bool) {
	if i := slices.IndexFunc(d.Replicas, func(r Replica) bool { return r.Node == node }); i >= 0 {
		return d.Replicas[i], true
	}
	return Replica{}, false
}

// NodeOf returns the node that holds a replica, or zero.
func (d *Descriptor) NodeOf(id ReplicaID) NodeID {
	for _, r := range d.Replicas {
		if r.ID == id {
			return r.Node
		}
	}
	return 0
}

// Nodes returns the nodes that hold replicas, in order.
func (d *Descriptor) Nodes() []NodeID {
	nodes := make([]NodeID, len(d.Replicas))
	for i, r := range d.Replicas {
		nodes[i] = r.Node
	}
	slices.Sort(nodes)
	return nodes
}

func (d Descriptor) String() string {
	return fmt.Sprintf("r%d %v epoch=%d", d.ID, d.Span, d.Epoch)
}

// Append encodes the descriptor.
func (d *Descriptor) Append(b []byte) []byte {
	b = AppendUint(b, d.ID)
	b = AppendBytes(b, d.Span.Start)
	b = AppendBytes(b, d.Span.End)
	b = AppendUint(b, d.Epoch)
	b = AppendBool(b, d.Manual)
	b = AppendUint(b, d.LastReplica)
	b = AppendCount(b, len(d.Replicas))
	for _, r := range d.Replicas {
		b = AppendUint(AppendUint(AppendUint(b, r.ID), r.Node), r.Role)
	}
	return b
}

// Descriptor reads a descriptor that outlives the input.
func (d *Decoder) Descriptor() Descriptor {
	desc := Descriptor{
		ID:          RangeID(d.Uint()),
		Span:        Span{Start: d.OwnedText(), End: d.OwnedText()},
		Epoch:       Epoch(d.Uint()),
		Manual:      d.Bool(),
		LastReplica: ReplicaID(d.Uint()),
	}
	for range d.Count() {
		desc.Replicas = append(desc.Replicas, Replica{ID: ReplicaID(d.Uint()), Node: NodeID(d.Uint()), Role: Role(d.Uint())})
	}
	if !desc.Span.wellFormed() || desc.Span.Empty() || len(desc.Replicas) == 0 {
		d.Fail()
	}
	return desc
}

// Route is a descriptor with a guess at the range's leader.
type Route struct {
	Descriptor
	// Leader, which may be zero, led in the Raft term Term.
	Leader NodeID `json:"leader"`
	Term   uint64 `json:"term"`
}

// Append encodes the route.
func (r *Route) Append(b []byte) []byte {
	return AppendUint(AppendUint(r.Descriptor.Append(b), r.Leader), r.Term)
}

// Route reads a route that outlives the input.
func (d *Decoder) Route() Route {
	return Route{Descriptor: d.Descriptor(), Leader: NodeID(d.Uint()), Term: d.Uint()}
}
