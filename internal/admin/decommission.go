package admin

import (
	"context"
	"slices"
	"time"

	"github.com/rangekv/rangekv/internal/session"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rebalance"
)

// decommissionPoll paces the reading of the directory, which may be large.
const decommissionPoll = 250 * time.Millisecond

// Draining is how far a decommission has come.
type Draining struct {
	// Replicas counts those that the node still has.
	Replicas int
	// Stuck, unless empty, is why one of them cannot move now.
	Stuck string
}

// Decommission empties a node and returns once it is removed. If ctx ends
// first, the cluster carries on.
func (a Admin) Decommission(ctx context.Context, id kv.NodeID, progress func(Draining)) error {
	if _, err := a.Session.Do(ctx, kv.Request{Op: kv.OpDecommission, Value: kv.JSON(kv.Decommission{Node: id})}); err != nil {
		return err
	}
	for {
		state, standing, err := a.draining(ctx, id)
		switch {
		case err != nil:
			return kv.Errorf(kv.UnknownOutcome, "node %d is still being decommissioned: %v", id, err)
		case standing == kv.Removed:
			return nil
		case standing == kv.Member:
			return kv.Errorf(kv.Refused, "the decommission of node %d was cancelled", id)
		}
		progress(state)
		_ = session.Pause(ctx, decommissionPoll) // the next request reports the end of ctx
	}
}

func (a Admin) draining(ctx context.Context, id kv.NodeID) (state Draining, standing kv.Standing, err error) {
	overview, err := a.Session.Overview(ctx)
	if err != nil {
		return state, standing, err
	}
	directory, err := a.Directory(ctx)
	held := map[kv.RangeID]bool{}
	for _, route := range directory {
		if _, holds := route.ReplicaOn(id); holds {
			held[route.ID] = true
		}
	}
	state.Replicas = len(held)
	if err == nil && obstacle(overview.Unmet, held) != "" {
		// That is from the last plan, which may be older than the arrival of a node that has room.
		var view rebalance.View
		if view, err = a.view(ctx); err == nil {
			state.Stuck = obstacle(rebalance.Next(view).Unmet, held)
		}
	}
	node, _ := overview.Catalog.Node(id)
	return state, node.Standing, err
}

// obstacle returns why one of some ranges cannot be placed, or nothing.
func obstacle(unmet []kv.Unmet, ranges map[kv.RangeID]bool) string {
	if i := slices.IndexFunc(unmet, func(u kv.Unmet) bool { return ranges[u.Range] }); i >= 0 {
		return unmet[i].Reason
	}
	return ""
}

// CancelDecommission lets a node that is being emptied stay.
func (a Admin) CancelDecommission(ctx context.Context, id kv.NodeID) error {
	_, err := a.Session.Do(ctx, kv.Request{Op: kv.OpDecommission, Value: kv.JSON(kv.Decommission{Node: id, Cancel: true})})
	return err
}
