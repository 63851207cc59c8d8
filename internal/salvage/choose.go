package salvage

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/rangekv/rangekv/change"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rangestore"
)

// A replica's rank is its applied index, unless it has one of these.
const (
	// electedRank is that of the best log of its range.
	electedRank uint64 = math.MaxUint64 - 1 + iota
	// mergedRank is that of a left range, over the keys that the end of its log took in.
	mergedRank
)

// claim is a survivor's offer of a span. The highest epoch wins, and then the highest rank.
type claim struct {
	span kv.Span
	by   *survivor
	// epoch is one that was committed. An entry that was not may raise it as far as one that was.
	epoch kv.Epoch
	rank  uint64
	assurance
}

// assurance is what a replica is sure to have of the writes that were acknowledged: all, or those through a revision.
type assurance struct {
	complete bool
	through  kv.Revision
}

// source is the replica that a span is read from.
type source struct {
	*replica
	assurance
}

// choose brings every replica as far as it can go, and returns the best for each key that any has.
func (all survivors) choose(ctx context.Context) (*kv.RangeMap[source], error) {
	if err := all.replayCommitted(ctx); err != nil {
		return nil, err
	}
	claims, err := all.replayTails(ctx)
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(claims, func(a, b claim) int {
		return cmp.Or(cmp.Compare(a.epoch, b.epoch), cmp.Compare(a.rank, b.rank))
	})
	sources := new(kv.RangeMap[source])
	for _, c := range claims {
		for span, r := range c.by.replicas.Overlapping(c.span) {
			sources.Set(span.Intersect(c.span), source{r, c.assurance})
		}
	}
	doubtFrozen(sources)
	return sources, nil
}

// rightToLeft returns every replica, in an order in which a merge finds its right range ready.
func (all survivors) rightToLeft() (replicas []*replica) {
	for _, s := range all {
		replicas = slices.AppendSeq(replicas, s.replicas.Values())
	}
	slices.SortStableFunc(replicas, func(a, b *replica) int { return cmp.Compare(b.span().Start, a.span().Start) })
	return replicas
}

// replayCommitted applies, to each replica, what any survivor knows to be committed of its log.
func (all survivors) replayCommitted(ctx context.Context) error {
	replicas, known := all.rightToLeft(), map[kv.RangeID]rangestore.Position{}
	for _, r := range replicas {
		if r.committed.Index > known[r.id()].Index {
			known[r.id()] = r.committed
		}
	}
	for _, r := range replicas {
		if r.hasLogged(known[r.id()]) {
			r.committed = known[r.id()]
		}
		if _, err := r.replay(ctx, r.committed.Index, func() bool { return true }); err != nil {
			return err
		}
	}
	return nil
}

// replayTails applies the rest of the log that would have won each range's
// election. A write can be acknowledged before any follower hears that it is committed.
func (all survivors) replayTails(ctx context.Context) (claims []claim, _ error) {
	replicas, elected := all.rightToLeft(), map[kv.RangeID]*replica{}
	for _, r := range replicas {
		if rival := elected[r.id()]; rival == nil || r.aheadOf(rival) {
			elected[r.id()] = r
		}
	}
	for _, r := range replicas {
		desc := r.state.Descriptor
		own := claim{span: desc.Span, by: r.on, epoch: desc.Epoch, rank: r.state.Applied.Index, through: r.state.Newest}
		if elected[r.id()] == r {
			var taken *kv.Descriptor
			made, err := r.replay(ctx, r.last().Index, func() bool {
				taken = r.state.Change.Other
				return r.mayHaveMerged(elected[taken.ID])
			})
			if err != nil {
				return nil, err
			}
			own.rank = electedRank
			own.complete = len(r.log) == 0 && !slices.ContainsFunc(append(made, desc), func(d kv.Descriptor) bool { return !all.haveQuorum(&d) })
			if taken != nil && len(r.log) == 0 {
				claims = append(claims, claim{span: taken.Span, by: r.on, epoch: taken.Epoch, rank: mergedRank, assurance: own.assurance})
			}
		}
		claims = append(claims, own)
	}
	return claims, nil
}

// aheadOf compares two replicas of a range that have applied only what is committed.
func (r *replica) aheadOf(rival *replica) bool {
	return cmp.Or(cmp.Compare(r.state.Applied.Index, rival.state.Applied.Index),
		cmp.Compare(r.last().Term, rival.last().Term), cmp.Compare(r.last().Index, rival.last().Index)) > 0
}

// mayHaveMerged reports whether the right range is still frozen for this one, both on
// this node and in its best replica. If it has thawed, the merge was never committed.
func (r *replica) mayHaveMerged(best *replica) bool {
	local, ok := r.on.replicas.Find(kv.Point{Key: r.span().End})
	return ok && best != nil && r.state.Awaits(&local.state.Range) && r.state.Awaits(&best.state.Range)
}

// doubtFrozen takes a frozen range as complete only if its left neighbour is sure
// not to have taken it in, since its keys' later writes would be in that one's log.
func doubtFrozen(sources *kv.RangeMap[source]) {
	for _, right := range slices.Collect(sources.Values()) {
		if !right.complete || right.state.Change.Phase != change.Frozen {
			continue
		}
		if left, _ := sources.Find(kv.Point{Key: right.span().Start, Below: true}); !left.complete || left.state.Change.ID != right.state.Change.ID {
			for span, s := range maps.Collect(sources.Overlapping(right.span())) {
				s.complete = false
				sources.Set(span, s)
			}
		}
	}
}
