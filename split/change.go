package split

import (
	"fmt"

	"github.com/rangekv/rangekv/kv"
)

// Phase is how far a split has durably come. Whichever replica leads next
// resumes from it.
type Phase uint8

// The phases.
const (
	// None means that no split is under way.
	None Phase = iota
	// Planned means that the boundary and the child's ID are fixed, and the
	// replicas capture the effect of each write on the child's span.
	Planned
	// Published means that the old epoch is fenced and both ranges exist, but
	// the directory may not know.
	Published
)

// Change is the part of a range's replicated state that records a split.
type Change struct {
	Phase Phase

	// In Planned.
	Plan Plan
	// Captured is how the child's usage has changed since the plan. The child's
	// usage in any later snapshot, less the Captured of that snapshot, is its
	// usage at the plan. So the publish divides the usage exactly, and yet no
	// write waits for it to be counted.
	Captured kv.Usage

	// In Published: the descriptors that the directory must take.
	Results []kv.Descriptor
}

// Plan is what a split's first entry records. The child's ID also names the split.
type Plan struct {
	// Key is the child's first.
	Key    string
	Child  kv.RangeID
	Manual bool
}

// State returns what a descriptor's state is during the change.
func (c *Change) State() kv.RangeState {
	if c.Phase == None {
		return kv.Active
	}
	return kv.Splitting
}

// Begin records a plan, unless another change is under way or the boundary is
// not strictly inside the range.
func (c *Change) Begin(parent *kv.Descriptor, plan Plan) {
	if c.Phase == None && plan.Key > parent.Span.Start && plan.Key < parent.Span.End {
		*c = Change{Phase: Planned, Plan: plan}
	}
}

// Capture notes how a write to key changed the range's usage.
func (c *Change) Capture(key string, delta kv.Usage) {
	if c.Phase == Planned && key >= c.Plan.Key {
		c.Captured = c.Captured.Plus(delta)
	}
}

// Publish ends the planned split of the given child, whose usage at the plan
// was base. It returns the two descriptors in Results, and the child's usage.
func (c *Change) Publish(parent kv.Descriptor, child kv.RangeID, base kv.Usage) (usage kv.Usage, ok bool) {
	if c.Phase != Planned || c.Plan.Child != child {
		return usage, false
	}
	left, right := parent, parent
	left.Epoch, right.Epoch = parent.Epoch+1, parent.Epoch+1
	left.Span.End, right.Span.Start = c.Plan.Key, c.Plan.Key
	right.ID, right.Manual = child, c.Plan.Manual
	if left.Span.Empty() || right.Span.Empty() {
		panic(fmt.Sprintf("a split of %v leaves an empty half: %v, %v", parent, left, right))
	}
	usage = base.Plus(c.Captured)
	*c = Change{Phase: Published, Results: []kv.Descriptor{left, right}}
	return usage, true
}

// Settle ends a published split, once the directory has its results.
func (c *Change) Settle() {
	if c.Phase == Published {
		*c = Change{}
	}
}

// Append encodes the plan.
func (p Plan) Append(b []byte) []byte {
	return kv.AppendBool(kv.AppendUint(kv.AppendBytes(b, p.Key), p.Child), p.Manual)
}

// DecodePlan reads a plan that outlives the input.
func DecodePlan(d *kv.Decoder) Plan {
	return Plan{Key: d.OwnedText(), Child: kv.RangeID(d.Uint()), Manual: d.Bool()}
}

// Append encodes the change.
func (c *Change) Append(b []byte) []byte {
	b = kv.AppendUint(b, c.Phase)
	switch c.Phase {
	case None:
	case Planned:
		b = c.Captured.Append(c.Plan.Append(b))
	case Published:
		b = kv.AppendCount(b, len(c.Results))
		for i := range c.Results {
			b = c.Results[i].Append(b)
		}
	}
	return b
}

// DecodeChange reads a change that outlives the input.
func DecodeChange(d *kv.Decoder) Change {
	c := Change{Phase: Phase(d.Uint())}
	switch c.Phase {
	case None:
	case Planned:
		c.Plan, c.Captured = DecodePlan(d), d.Usage()
	case Published:
		for n := d.Count(); n > 0 && d.More(); n-- {
			c.Results = append(c.Results, d.Descriptor())
		}
	default:
		d.Fail()
	}
	return c
}
