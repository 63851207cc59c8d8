package control

import (
	"cmp"
	"slices"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rebalance"
)

// Placements are in the catalog, which every node and client holds.
const (
	maxPlacements        = 256
	maxPlacedPrefixBytes = 512
)

// place sets or clears a placement. The reply's Number is 1 if that changed anything.
func (c *Control) place(change kv.PlacementChange) (kv.Reply, error) {
	listed, err := c.userKeyspace(change.Keyspace)
	if err != nil {
		return kv.Reply{}, err
	}
	keyspace, prefix := *listed, string(change.Prefix)
	i, found := slices.BinarySearchFunc(keyspace.Placements, change.Prefix, func(p kv.Placement, prefix kv.Key) int {
		return cmp.Compare(p.Prefix, prefix)
	})
	if change.Clear && !found || !change.Clear && found && keyspace.Placements[i] == change.Placement {
		return kv.Reply{}, nil // this may be a retry
	}
	if keyspace.Placements = slices.Clone(keyspace.Placements); found {
		keyspace.Placements = slices.Delete(keyspace.Placements, i, i+1)
	}
	if change.Clear {
		c.event("keyspace", 0, byOperator, "the prefix %.80q of %s is no longer placed", prefix, keyspace.Name)
	} else {
		if err := c.checkPlacement(&keyspace, change.Placement); err != nil {
			return kv.Reply{}, err
		}
		keyspace.Placements = slices.Insert(keyspace.Placements, i, change.Placement)
		c.event("keyspace", 0, byOperator, "in %s, %s", keyspace.Name, rebalance.Describe(change.Placement))
		// Of two things that an operator asks, the later holds.
		for _, entry := range c.directory.ranges.Overlapping(kv.Prefixed(keyspace.ID.Key(prefix))) {
			entry.heldUntil = 0
		}
	}
	c.editKeyspace(keyspace.ID, func(k *kv.Keyspace) { k.Placements = keyspace.Placements })
	c.balancer.hurry = true
	return kv.Reply{Number: 1}, nil
}

// checkPlacement returns why a keyspace cannot have one more placement, or nil.
func (c *Control) checkPlacement(keyspace *kv.Keyspace, placement kv.Placement) error {
	switch {
	case keyspace.Scheme != kv.RangeScheme:
		return kv.Errorf(kv.Invalid, "the keyspace %s has the scheme %s, which chooses its nodes: only one with the scheme range can be placed",
			keyspace.Name, keyspace.Scheme)
	case len(placement.Prefix) > maxPlacedPrefixBytes:
		return kv.Errorf(kv.Invalid, "the prefix has %d bytes, and the limit is %d", len(placement.Prefix), maxPlacedPrefixBytes)
	case len(keyspace.Placements) >= maxPlacements:
		return kv.Errorf(kv.Refused, "the keyspace %s has %d placements, which is the limit: clear one, or place a prefix that several share",
			keyspace.Name, maxPlacements)
	case c.catalog.Settings.RebalancePaused:
		return kv.Errorf(kv.Refused, "nothing would move, since rebalance.paused is set")
	}
	return rebalance.CheckPlacement(c.catalog, placement)
}
