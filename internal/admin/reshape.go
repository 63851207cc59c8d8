package admin

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rebalance"
)

// Progress is told, several times a second, how far a change that takes longer has come. It may be nil.
type Progress func(kv.ReplicaStatus)

// order repeats a request to change a range until the change is done.
func (a Admin) order(ctx context.Context, request kv.Request, progress Progress) error {
	for ; ; request.Limit = 1 {
		reply, err := a.Session.Do(ctx, request)
		if err != nil || reply.Number == 0 {
			return err
		}
		if status, err := kv.ParseJSON[kv.ReplicaStatus](reply.Value); err == nil && progress != nil {
			progress(status)
		}
	}
}

// Split makes each user key a boundary, and returns when the directory has
// them all. It splits nothing if any key breaks a limit.
func (a Admin) Split(ctx context.Context, keyspace *kv.Keyspace, keys ...string) error {
	for _, key := range keys {
		if err := kv.CheckKeySize(len(key)); err != nil {
			return err
		}
	}
	// A range splits once at a time, so halving lets the most proceed together.
	for level := [][]string{slices.Compact(slices.Sorted(slices.Values(keys)))}; len(level) > 0; {
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(parallelism)
		var next [][]string
		for _, keys := range level {
			if len(keys) == 0 {
				continue
			}
			middle := len(keys) / 2
			next = append(next, keys[:middle], keys[middle+1:])
			group.Go(func() error {
				if err := a.order(ctx, kv.Request{Op: kv.OpSplit, Key: keyspace.Key(keys[middle])}, nil); err != nil {
					return fmt.Errorf("splitting at %.80q: %w", keys[middle], err)
				}
				return nil
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
		level = next
	}
	return nil
}

// SplitTo makes a user key a boundary, and has a node hold and lead the part from it on.
func (a Admin) SplitTo(ctx context.Context, keyspace *kv.Keyspace, key string, node kv.NodeID, progress Progress) error {
	if err := a.order(ctx, kv.Request{Op: kv.OpSplit, Key: keyspace.Key(key), Node: node}, progress); err != nil {
		return err
	}
	_, err := a.Session.Do(ctx, kv.Request{Op: kv.OpLead, Key: keyspace.Key(key), Node: node})
	return err
}

// Lead makes a node the leader of a range, and returns once it is.
func (a Admin) Lead(ctx context.Context, id kv.RangeID, node kv.NodeID) error {
	route, err := a.routeOf(ctx, id)
	if err != nil {
		return err
	}
	_, err = a.Session.Do(ctx, kv.Request{Op: kv.OpLead, Key: route.Span.Start, Node: node})
	return err
}

// Move replaces a range's replica on one node with one on another.
func (a Admin) Move(ctx context.Context, id kv.RangeID, move kv.Move, progress Progress) error {
	route, err := a.routeOf(ctx, id)
	switch {
	case err != nil:
		return err
	case !route.VotesOn(move.From):
		return kv.Errorf(kv.Invalid, "node %d has no replica of range %d: those are on nodes %v", move.From, id, route.Voters())
	case move.To == 0 || route.VotesOn(move.To):
		return kv.Errorf(kv.Invalid, "range %d needs a node to go to that is not among its own, %v", id, route.Voters())
	}
	return a.move(ctx, &route.Descriptor, move, progress)
}

func (a Admin) move(ctx context.Context, desc *kv.Descriptor, move kv.Move, progress Progress) error {
	return a.order(ctx, kv.Request{Op: kv.OpMove, Key: desc.Span.Start, Value: kv.JSON(kv.Order{Move: move})}, progress)
}

// Cancel rolls back a range's split, merge or move, if nothing of it is published.
func (a Admin) Cancel(ctx context.Context, id kv.RangeID) error {
	route, err := a.routeOf(ctx, id)
	if err != nil {
		return err
	}
	_, err = a.Session.Do(ctx, kv.Request{Op: kv.OpCancel, Key: route.Span.Start})
	return err
}

// Merge removes the boundary at a user key, after bringing the range from that
// key on to the nodes of the one before it.
func (a Admin) Merge(ctx context.Context, keyspace *kv.Keyspace, key string, progress Progress) error {
	if err := kv.CheckKeySize(len(key)); err != nil {
		return err
	}
	for first := true; ; first = false {
		left, right, err := a.neighbours(ctx, keyspace.Key(key))
		switch {
		case err != nil:
			return err
		case left.ID == right.ID && first:
			return kv.Errorf(kv.Invalid, "%.80q is not a boundary: it is inside range %d", key, left.ID)
		case left.ID == right.ID:
			return nil
		}
		move, apart, err := a.nextMoveTowards(ctx, &right.Descriptor, &left.Descriptor)
		switch {
		case err != nil:
		case apart:
			err = a.move(ctx, &right.Descriptor, move, progress)
		default:
			err = a.order(ctx, kv.Request{Op: kv.OpMerge, Key: left.Span.Start, End: right.Span.End}, progress)
		}
		if err != nil {
			return err
		}
	}
}

// neighbours returns the ranges on each side of a stored key, which may be one.
func (a Admin) neighbours(ctx context.Context, key string) (left, right kv.Route, err error) {
	reply, err := a.Session.Do(ctx, kv.Request{Op: kv.OpLookup, Key: key, End: key, Flags: kv.Reverse})
	if err != nil {
		return left, right, err
	}
	if left, right = reply.Routes[0], reply.Routes[0]; left.Span.End == key {
		right = reply.Routes[1]
	}
	return left, right, nil
}

func (a Admin) nextMoveTowards(ctx context.Context, mover, anchor *kv.Descriptor) (move kv.Move, apart bool, err error) {
	if slices.Equal(mover.Voters(), anchor.Voters()) {
		return move, false, nil
	}
	overview, err := a.Session.Overview(ctx)
	if err != nil {
		return move, true, err
	}
	err = kv.Errorf(kv.Refused, "ranges %d and %d have different numbers of replicas", anchor.ID, mover.ID)
	for _, move = range rebalance.Colocate(mover, anchor) {
		if err = rebalance.CheckMove(&overview.Catalog, mover, move); err == nil {
			break
		}
	}
	return move, true, err
}
