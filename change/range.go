package change

import (
	"fmt"
	"slices"

	"github.com/rangekv/rangekv/kv"
)

// Range is the part of a range's replicated state that commands change.
type Range struct {
	Descriptor kv.Descriptor
	Usage      kv.Usage
	Change     Record
}

// Apply carries out any command but PublishSplit and CommitMerge, which involve
// a second range. It reports whether the command fitted.
func (r *Range) Apply(c *Command) bool {
	desc, record, plan := &r.Descriptor, &r.Change, c.Plan
	switch idle := record.Phase == None; {
	case c.Kind == PlanSplit && idle && plan.Key > desc.Span.Start && plan.Key < desc.Span.End:
		record.enter(SplitPlanned, plan)
	case c.Kind == RollBack && record.Phase == SplitPlanned:
		record.enter(None, Plan{})
	case c.Kind == MarkManual && record.Phase != Frozen:
		desc.Manual = true

	case c.Kind == PlanMove && idle && canMove(desc, plan.Move):
		if record.enter(Moving, plan); plan.Move.To != 0 {
			addLearner(desc, plan.Move.To)
			desc.Epoch++
		}
	case c.Kind == AdvanceMove && record.Phase == Moving:
		r.advanceMove()
	case c.Kind == AbandonMove && r.Learning():
		record.Reason = "the move was given up: " + plan.Reason
		r.endMove(record.Move.To)

	case c.Kind == PlanMerge && idle && CanMerge(desc, plan.Other):
		record.enter(MergePlanned, plan)
	case c.Kind == Freeze && idle && plan.ID > record.Thawed && (plan.ByHand() || !desc.Manual):
		record.enter(Frozen, plan)
	case c.Kind == AbortMerge && record.Phase == MergePlanned:
		record.Phase = MergeAborted
	case c.Kind == Thaw:
		if record.Thawed = max(record.Thawed, plan.ID); record.Phase == Frozen && record.ID <= plan.ID {
			record.enter(None, Plan{})
		}

	case c.Kind == Settle && r.PlacedChild():
		record.enter(Moving, Plan{Reason: record.Reason, Move: record.Move})
	case c.Kind == Settle && (record.Phase == Published || record.Phase == MergeAborted):
		record.enter(None, Plan{})
	default:
		return false
	}
	return true
}

func (r *Range) publish(kind kv.RangeState, results ...*Range) {
	publication := kv.Publication{Kind: kind, Reason: r.Change.Reason}
	if r.Change.Placed() {
		publication.Move = r.Change.Move
	}
	for _, result := range results {
		publication.Results = append(publication.Results, result.Descriptor)
		publication.Bytes = append(publication.Bytes, result.Usage.Bytes)
	}
	for _, result := range results {
		result.Change.Phase, result.Change.Publication = Published, publication
	}
}

// Placing reports whether the range is copying a planned split's child to a new node.
func (r *Range) Placing() bool { return r.Change.Phase == SplitPlanned && r.Change.Placed() }

// PlacedChild reports whether the range is the child of a placed split that has
// yet to begin swapping its learner in.
func (r *Range) PlacedChild() bool {
	return r.Change.Phase == Published && r.Change.Placed() && r.Change.ID == r.Descriptor.ID
}

// PublishSplit ends the planned split, and returns the child.
func (r *Range) PublishSplit(c *Command) (child Range, ok bool) {
	record := &r.Change
	if record.Phase != SplitPlanned || record.ID != c.Plan.ID {
		return child, false
	}
	record.Move = c.Plan.Move
	r.Descriptor.Epoch++
	child = Range{Descriptor: r.Descriptor, Usage: c.Base.Plus(record.Captured), Change: Record{Plan: record.Plan, Thawed: record.Thawed}}
	left, right := &r.Descriptor, &child.Descriptor
	left.Span.End, right.Span.Start = record.Key, record.Key
	right.ID, right.Manual = record.ID, record.ByHand()
	if left.Span.Empty() || right.Span.Empty() {
		panic(fmt.Sprintf("a split leaves an empty half: %v, %v", left, right))
	}
	if record.Placed() {
		addLearner(right, record.Move.To)
	}
	r.Usage = r.Usage.Minus(child.Usage)
	r.publish(kv.Splitting, r, &child)
	return child, true
}

// CanMerge reports whether two ranges are neighbours on the same nodes.
func CanMerge(left, right *kv.Descriptor) bool {
	return left.Span.End == right.Span.Start && kv.KeyspaceOf(left.Span.Start) == kv.KeyspaceOf(right.Span.Start) &&
		slices.Equal(left.Voters(), right.Nodes())
}

// Awaits reports whether the range may yet take in the given one, which is frozen for it.
func (r *Range) Awaits(right *Range) bool {
	return r.Change.Phase == MergePlanned && right.Change.Phase == Frozen && r.Change.ID == right.Change.ID
}

// CommitMerge takes in the right range, which it Awaits.
func (r *Range) CommitMerge(right *Range) {
	if !r.Awaits(right) {
		panic(fmt.Sprintf("%v merges with %v, which is not frozen for it", r.Descriptor, right.Descriptor))
	}
	r.Descriptor.Span.End = right.Descriptor.Span.End
	r.Descriptor.Epoch = max(r.Descriptor.Epoch, right.Descriptor.Epoch) + 1
	r.Usage = r.Usage.Plus(right.Usage)
	r.publish(kv.Merging, r)
}
