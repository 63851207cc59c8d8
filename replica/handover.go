package replica

import (
	"time"

	"github.com/rangekv/rangekv/kv"
)

// handoverTimeout bounds how long a transfer holds a range's calls up.
const handoverTimeout = 500 * time.Millisecond

// handover is a transfer of leadership. The leader first finishes the writes
// in flight, so that none of them is left in doubt.
type handover struct {
	to       kv.ReplicaID
	deadline time.Duration
	// sent is set once the successor may have been told to campaign. That
	// message can arrive at any time, so the lease is then gone for the term.
	sent bool
}

// HandOver starts to make another node the leader, or says why it cannot. The
// replica must lead.
func (r *Replica) HandOver(node kv.NodeID) error {
	successor, ok := r.state.Descriptor.ReplicaOn(node)
	switch {
	case !ok || !r.state.Descriptor.VotesOn(node):
		return kv.Errorf(kv.Invalid, "node %d has no replica of range %d: those are on nodes %v",
			node, r.id, r.state.Descriptor.Voters())
	case r.leader.handover != nil:
		return kv.Errorf(kv.Unavailable, "range %d is changing its leader already", r.id)
	case !r.canSucceed(node):
		return kv.Errorf(kv.Unavailable, "node %d cannot lead range %d now: it is down, stopping or behind", node, r.id)
	}
	r.leader.handover = &handover{to: successor.ID, deadline: r.env.Now + handoverTimeout}
	return nil
}

// Successor returns a node that could be handed the leadership, or zero. It
// prefers one that a move is bringing in.
func (r *Replica) Successor() kv.NodeID {
	if incoming := r.state.Change.Move.To; r.canSucceed(incoming) {
		return incoming
	}
	for _, replica := range r.state.Descriptor.Replicas {
		if r.canSucceed(replica.Node) {
			return replica.Node
		}
	}
	return 0
}

// CouldHandOver reports whether the range would keep a quorum without this
// node, so that a successor is worth waiting for.
func (r *Replica) CouldHandOver() bool { return r.state.Descriptor.HasQuorum(r.staying) }

func (r *Replica) staying(node kv.NodeID) bool {
	peer := r.env.Support.Peer(node)
	return peer.Up(r.env.Now) && !peer.Stopping
}

func (r *Replica) canSucceed(node kv.NodeID) bool {
	_, near := r.Following(node)
	return near && r.staying(node) && r.state.Descriptor.VotesOn(node)
}

func (r *Replica) advanceHandover() {
	if h := r.leader.handover; h != nil && !h.sent && len(r.leader.queue.inFlight) == 0 {
		h.sent = true
		r.gate.shut()
		r.group.TransferLeader(uint64(h.to))
	}
}

func (r *Replica) expireHandover() {
	switch h := r.leader.handover; {
	case h == nil || r.env.Now < h.deadline:
	case h.sent:
		r.stepDown() // only a new term can have a lease again
		r.follower.campaignAt = r.env.Now
	default:
		r.leader.handover = nil
	}
}
