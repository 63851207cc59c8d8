package change

import (
	"time"

	"github.com/rangekv/rangekv/kv"
)

const (
	// maxCopies is how often a child's snapshot is tried.
	maxCopies = 3
	// catchUpFactor is how many times range.max_bytes a catch-up log may grow to.
	catchUpFactor = 4
)

// Status is how far a new node has come with a split's child.
type Status uint8

// The statuses.
const (
	Unknown Status = iota
	// Absent means that it needs the child's snapshot.
	Absent
	// Following means that it replays the catch-up log.
	Following
	// Complete means that it has replayed the publish, and has a replica.
	Complete
)

// Frontier is a new node's answer when it is fed.
type Frontier struct {
	Status Status
	// Index is that of the last record it has replayed.
	Index uint64
}

// feed is what the parent's leader knows of the new node.
type feed struct {
	Frontier
	// close is set once a feed has taken it to what was then the end of the log.
	close  bool
	copies int
}

func (f *feed) over() bool { return f.Status == Complete || f.Status == Absent }

// split copies a placed child, catches it up, and publishes. If the new node
// fails, the split goes on without it. Writes wait for none of this.
func (d *Driver) split(now time.Duration, r *Range, facts Facts) Step {
	plan := r.Change.Plan
	switch {
	case d.cancelled:
		d.Failure = cancelledByHand
		return d.propose(RollBack, Plan{})
	case d.base == nil:
		return MeasureChild
	case !plan.Placed() || d.feed.close:
	case d.target.trouble(now, plan.Move.To, facts) != "", d.feed.copies >= maxCopies,
		r.Change.CaughtBytes > catchUpFactor*facts.MaxBytes:
		plan.Move = kv.Move{}
	case d.feed.Status == Absent:
		return CopyChild
	default:
		return FeedChild
	}
	d.Command = Command{Kind: PublishSplit, Plan: plan, Base: *d.base}
	return Propose
}

// Measured takes the child's usage at the plan.
func (d *Driver) Measured(token uint64, base kv.Usage) {
	if token == d.Token {
		d.base = &base
	}
}

// CopiedChild notes that a copy has ended. Feeding will tell how.
func (d *Driver) CopiedChild(token uint64, ok bool) {
	if token != d.Token {
		return
	}
	if d.feed.Frontier = (Frontier{}); !ok {
		d.feed.copies++
	}
}

// Frontier returns where to feed from.
func (d *Driver) Frontier() Frontier { return d.feed.Frontier }

// Fed takes the new node's answer. Through is the end that the log had when the
// records were read, or nil if none were.
func (d *Driver) Fed(token uint64, answer Frontier, through *uint64) {
	if token != d.Token || d.asked != FeedChild {
		return
	}
	d.feed.Frontier, d.asked = answer, Wait
	d.feed.close = answer.Status == Following && through != nil && answer.Index >= *through
}
