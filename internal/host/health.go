package host

import (
	"errors"
	"fmt"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/replica"
)

// Replicas describes the replicas that have data, in key order.
func (h *Host) Replicas() []kv.ReplicaStatus {
	statuses := []kv.ReplicaStatus{}
	for r := range h.replicas.bySpan.Values() {
		if !r.retired {
			statuses = append(statuses, h.status(r))
		}
	}
	return statuses
}

// All yields the replicas, for looking at.
func (h *Host) All(yield func(*replica.Replica) bool) {
	for _, r := range h.replicas.list {
		if !yield(r.Replica) {
			return
		}
	}
}

// Readiness returns why the node cannot serve or has yet to catch up, or nil.
// Once it is nil, another node can be stopped without harm.
func (h *Host) Readiness() error {
	system := h.gossip.system.Leader
	switch {
	case h.env.Support.Stopping:
		return errors.New("the node is stopping")
	case h.env.Support.Stalled:
		return errors.New("the disk does not respond")
	case h.env.Now < h.env.Support.QuietUntil():
		return errors.New("the node is waiting out the promises that it made before its restart")
	case h.gossip.mark.Now == 0 || system != h.Self.ID && !h.env.Support.Peer(system).Up(h.env.Now):
		return errors.New("the node is not in contact with a leader of the system range")
	case !h.registered():
		return errors.New("the cluster has yet to record the node's new address or locality")
	}
	for _, r := range h.replicas.list {
		if !r.CaughtUp() {
			return fmt.Errorf("range %d has no leader, or this node has yet to catch up with it", r.ID())
		}
	}
	return nil
}
