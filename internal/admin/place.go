package admin

import (
	"context"
	"slices"
	"time"

	"github.com/rangekv/rangekv/internal/session"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rebalance"
)

// placePoll paces the reading of the view, which may be large.
const placePoll = 250 * time.Millisecond

// Placements returns a keyspace's, in order, with how far each is met.
func (a Admin) Placements(ctx context.Context, name string) ([]rebalance.Compliance, error) {
	view, keyspace, err := a.ViewOf(ctx, name)
	if err != nil {
		return nil, err
	}
	return rebalance.Comply(view, keyspace), nil
}

// Placement returns that of one prefix, or false if it has none.
func (a Admin) Placement(ctx context.Context, keyspace string, prefix kv.Key) (state rebalance.Compliance, found bool, err error) {
	states, err := a.Placements(ctx, keyspace)
	if i := slices.IndexFunc(states, func(s rebalance.Compliance) bool { return s.Prefix == prefix }); i >= 0 {
		return states[i], true, nil
	}
	return state, false, err
}

// ChangePlacement sets or clears a placement, which the rebalancer then acts on.
func (a Admin) ChangePlacement(ctx context.Context, change kv.PlacementChange) error {
	_, err := a.Session.Do(ctx, kv.Request{Op: kv.OpPlace, Value: kv.JSON(change)})
	return err
}

// AwaitPlacement returns once a placement is met. If ctx ends first, the cluster carries on.
func (a Admin) AwaitPlacement(ctx context.Context, keyspace string, placement kv.Placement,
	progress func(rebalance.Compliance),
) (rebalance.Compliance, error) {
	for {
		state, _, err := a.Placement(ctx, keyspace, placement.Prefix)
		switch {
		case err != nil:
			return state, kv.Errorf(kv.UnknownOutcome, "the placement is recorded, and may not be met yet: %v", err)
		case state.Placement != placement:
			return state, kv.Errorf(kv.Refused, "the placement was changed or cleared before it was met")
		case state.Astray == 0:
			return state, nil
		}
		progress(state)
		_ = session.Pause(ctx, placePoll) // the next request reports the end of ctx
	}
}
