package eval

import (
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rangestore"
	"github.com/rangekv/rangekv/split"
)

// These read a whole range, so they run beside applying and not within it.

func countUsage(view *rangestore.View, span kv.Span) (usage kv.Usage) {
	for key, version := range view.Scan(span, 0, false) {
		usage = usage.Plus(usageOf(key, version))
	}
	return usage
}

// Boundary returns the key that has nearest to the given bytes of a range
// before it, or "" if the range has fewer than two keys.
func Boundary(view *rangestore.View, state *State, bytes int64) string {
	return split.After(func(yield func([]byte, int64) bool) {
		for key, version := range view.Scan(state.Descriptor.Span, 0, false) {
			if version.Live() && !yield(key, usageOf(key, version).Bytes) {
				return
			}
		}
	}, bytes)
}

// ChildBase returns the usage that the child of a planned split had at the plan.
func ChildBase(view *rangestore.View, state *State) kv.Usage {
	child := kv.Span{Start: state.Change.Key, End: state.Descriptor.Span.End}
	return countUsage(view, child).Minus(state.Change.Captured)
}

// Digest sums up everything replicated of a range.
func Digest(view *rangestore.View, state *State) kv.Digest {
	span := state.Descriptor.Span
	return kv.Digest{
		Sum: view.Checksum(state.Descriptor.ID, span), Counted: countUsage(view, span), Recorded: state.Usage,
		WrongEntries: countWrongEntries(view, state),
	}
}
