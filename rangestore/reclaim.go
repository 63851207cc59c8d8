package rangestore

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/rangekv/rangekv/kv"
)

const (
	// rowOverhead is more than a row takes in a table besides its key and value.
	rowOverhead = 48
	// worthReclaiming is the least garbage that is compacted away for its own sake.
	worthReclaiming = 16 << 20

	// A scan steps over the rows that have been removed until they are compacted. That is
	// worth doing for manyRemoved of them or, once no more come, for someRemoved,
	// in at most bytesPerRemoved of tables each.
	manyRemoved     = 4096
	someRemoved     = 64
	bytesPerRemoved = 16 << 10
)

// removedRows bounds the rows that checkpoints have removed since they were last compacted.
type removedRows struct {
	mu    sync.Mutex
	span  kv.Span
	count uint64
	// seen is the count when it was last looked at.
	seen uint64
}

func (r *removedRows) note(rows []*row) {
	var removed []string
	for _, row := range rows {
		if row.newest().Revision == 0 && kv.KeyspaceOf(row.key) != kv.SystemKeyspace {
			removed = append(removed, row.key)
		}
	}
	if len(removed) == 0 {
		return
	}
	first, last := slices.Min(removed), slices.Max(removed)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.span.Start = strings.Clone(min(cmp.Or(r.span.Start, first), first))
	r.span.End, r.count = max(r.span.End, last+"\x00"), r.count+uint64(len(removed))
}

func (r *removedRows) takeIfDue() (span kv.Span, count uint64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.count >= manyRemoved || r.count >= someRemoved && r.count == r.seen {
		span, count, r.span, r.count = r.span, r.count, kv.Span{}, 0
	}
	r.seen = r.count
	return span, count
}

func (s *Store) compactIf(ctx context.Context, part bounds, worth func(takes int64) bool) {
	takes, err := s.db.EstimateDiskUsage(part.low, part.high)
	if s.check(err); worth(int64(takes)) {
		if err := s.db.Compact(ctx, part.low, part.high, false); ctx.Err() == nil {
			s.check(err)
		}
	}
}

// Reclaim compacts the parts of the engine in which much is garbage, given the
// live keys of all replicas and the bytes of their logs. Pebble compacts as it
// is written to, so by itself it keeps the space of what was deleted until as
// much has been written again. It runs for as long as that takes, or until ctx ends.
func (s *Store) Reclaim(ctx context.Context, live kv.Usage, logBytes int64) {
	if span, count := s.removed.takeIfDue(); count > 0 {
		s.compactIf(ctx, rowBounds(span), func(takes int64) bool { return takes <= int64(count)*bytesPerRemoved })
	}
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
		{rowBounds(kv.Span{End: kv.LocalIndex.ID(0).Key("")}), live.Bytes + live.Keys*rowOverhead},
	} {
		s.compactIf(ctx, part.bounds, func(takes int64) bool { return takes-part.needs > max(part.needs/2, worthReclaiming) })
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
