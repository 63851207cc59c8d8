package change

import (
	"slices"

	"github.com/rangekv/rangekv/kv"
)

// A move never passes through a group that one failure can stop. The new
// replica catches up as a learner. The two swap in one joint step. The old one
// is demoted, and removed only after that, so that by the time it deletes its
// data a quorum knows that it has no vote.

func canMove(desc *kv.Descriptor, move kv.Move) bool {
	_, held := desc.ReplicaOn(move.To)
	return move != kv.Move{} && !held && (move.From == 0 || desc.VotesOn(move.From)) &&
		(move.To != 0 || len(desc.Replicas) > 1)
}

func addLearner(desc *kv.Descriptor, node kv.NodeID) {
	desc.LastReplica++
	desc.Replicas = append(slices.Clone(desc.Replicas), kv.Replica{ID: desc.LastReplica, Node: node, Role: kv.Learner})
}

func (r *Range) has(node kv.NodeID, role kv.Role) bool {
	replica, ok := r.Descriptor.ReplicaOn(node)
	return ok && replica.Role == role
}

// Learning reports whether a move's new replica has yet to get its vote.
func (r *Range) Learning() bool {
	return r.Change.Phase == Moving && r.has(r.Change.Move.To, kv.Learner)
}

func (r *Range) advanceMove() {
	move := r.Change.Move
	switch {
	case r.Descriptor.Joint():
		r.recast(move, kv.Learner, kv.Voter)
		if move.From == 0 {
			r.publish(kv.Moving, r)
		}
	case r.has(move.From, kv.Learner):
		r.endMove(move.From)
	default:
		r.recast(move, kv.Outgoing, kv.Incoming)
	}
}

func (r *Range) recast(move kv.Move, from, to kv.Role) {
	desc := &r.Descriptor
	desc.Replicas = slices.Clone(desc.Replicas)
	for i := range desc.Replicas {
		switch replica := &desc.Replicas[i]; replica.Node {
		case move.From:
			replica.Role = from
		case move.To:
			replica.Role = to
		}
	}
	desc.Epoch++
}

func (r *Range) endMove(learner kv.NodeID) {
	desc := &r.Descriptor
	desc.Replicas = slices.DeleteFunc(slices.Clone(desc.Replicas), func(replica kv.Replica) bool { return replica.Node == learner })
	desc.Epoch++
	r.publish(kv.Moving, r)
}

// PendingMove returns the move that the range, or its child, is making and the directory lacks.
func (r *Range) PendingMove() kv.Move {
	if c := &r.Change; c.Phase == Moving || r.Placing() || r.PlacedChild() {
		return c.Move
	}
	return kv.Move{}
}
