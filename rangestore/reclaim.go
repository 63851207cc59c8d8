package rangestore

import (
	"context"

	"github.com/rangekv/rangekv/kv"
)

const (
	// rowOverhead is more than a row takes in a table besides its key and value.
	rowOverhead = 48
	// worthReclaiming is the least garbage that is compacted away for its own sake.
	worthReclaiming = 16 << 20
)

// Reclaim compacts the parts of the engine in which much is garbage, given the
// live keys of all replicas and the bytes of their logs. Pebble compacts as it
// is written to, so by itself it keeps the space of what was deleted until as
// much has been written again. It runs for as long as that takes, or until ctx ends.
func (s *Store) Reclaim(ctx context.Context, live kv.Usage, logBytes int64) {
	if !s.cleared.Swap(false) {
		return
	}
	view := s.Stored()
	graves, history := view.collected(graveSpace), view.collected(historySpace)
	view.Close()
	for _, part := range []struct {
		bounds
		needs int64
	}{
		{graves, 0}, {history, 0}, {wholeSpace(logSpace), logBytes},
		{wholeSpace(rowSpace), live.Bytes + live.Keys*rowOverhead},
	} {
		takes, err := s.db.EstimateDiskUsage(part.low, part.high)
		if s.check(err); int64(takes)-part.needs > max(part.needs/2, worthReclaiming) {
			if err := s.db.Compact(ctx, part.low, part.high, false); ctx.Err() == nil {
				s.check(err)
			}
		}
	}
}

// collected returns the buckets of a space that are before all that it still holds.
func (v *View) collected(space byte) bounds {
	part := wholeSpace(space)
	if it := v.first(part); it != nil {
		part.high = append([]byte(nil), it.Key()[:bucketPrefixBytes]...)
	}
	return part
}
