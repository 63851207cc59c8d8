package split

import (
	"time"

	"github.com/rangekv/rangekv/kv"
)

// retryAfter is how long a step may go unanswered before it is asked for again.
const retryAfter = 250 * time.Millisecond

// Step is what a split needs next. Every step may be repeated.
type Step uint8

// The steps, in order.
const (
	// Wait means that the last step is still under way.
	Wait Step = iota
	// FindMiddle asks for FoundMiddle.
	FindMiddle
	// AllocateID asks for AllocatedID.
	AllocateID
	// ProposePlan asks for an entry with the driver's Plan.
	ProposePlan
	// MeasureChild asks for Measured.
	MeasureChild
	// ProposePublish asks for an entry with the driver's Base.
	ProposePublish
	// TellDirectory asks for Told.
	TellDirectory
	// ProposeSettle asks for the entry that ends the split.
	ProposeSettle
	// Finish means that the range needs no split, and the driver can go.
	Finish
)

// Range is what a driver sees of its range.
type Range struct {
	Descriptor *kv.Descriptor
	Usage      kv.Usage
	Change     *Change
	// Busy is set while an entry that the driver asked for has yet to apply.
	Busy bool
	// Wanted is a boundary that an operator is waiting for, or "".
	Wanted string
}

// Driver leads one range through its splits, on its leader. It keeps nothing
// that matters: a new driver resumes from the replicated Change.
type Driver struct {
	// Plan and Base are what the proposing steps propose.
	Plan Plan
	Base kv.Usage

	epoch          kv.Epoch
	measured, told bool
	asked          Step
	askedAt        time.Duration
}

// Next returns the step to take now.
func (d *Driver) Next(now time.Duration, r Range, settings *kv.Settings) Step {
	if d.epoch != r.Descriptor.Epoch {
		*d = Driver{epoch: r.Descriptor.Epoch}
	}
	if r.Busy {
		return Wait
	}
	step := d.needed(r, settings)
	// A local step always ends; a message may be lost.
	local := step == FindMiddle || step == MeasureChild
	if step == d.asked && step != Finish && (local || now-d.askedAt < retryAfter) {
		return Wait
	}
	d.asked, d.askedAt = step, now
	return step
}

func (d *Driver) needed(r Range, settings *kv.Settings) Step {
	switch {
	case r.Change.Phase == Planned && d.measured:
		return ProposePublish
	case r.Change.Phase == Planned:
		return MeasureChild
	case r.Change.Phase == Published && d.told:
		return ProposeSettle
	case r.Change.Phase == Published:
		return TellDirectory
	case r.Wanted != "":
		d.Plan.Key, d.Plan.Manual = r.Wanted, true
	case !TooLarge(r.Usage, settings):
		return Finish
	case d.Plan.Key == "":
		return FindMiddle
	}
	if d.Plan.Child == 0 {
		return AllocateID
	}
	return ProposePlan
}

// The methods below take the results of steps. Each names the epoch that its
// step was asked in, since a result may come late.

// FoundMiddle takes the result of Middle.
func (d *Driver) FoundMiddle(epoch kv.Epoch, key string) {
	if epoch == d.epoch && d.asked == FindMiddle {
		d.Plan.Key, d.asked = key, Wait
	}
}

// AllocatedID takes a range ID that has never been used.
func (d *Driver) AllocatedID(epoch kv.Epoch, id kv.RangeID) {
	if epoch == d.epoch && d.Plan.Child == 0 {
		d.Plan.Child = id
	}
}

// Measured takes the child's usage at the plan.
func (d *Driver) Measured(epoch kv.Epoch, base kv.Usage) {
	if epoch == d.epoch {
		d.Base, d.measured = base, true
	}
}

// Told notes that the directory has the split's results.
func (d *Driver) Told(epoch kv.Epoch) {
	d.told = d.told || epoch == d.epoch
}
