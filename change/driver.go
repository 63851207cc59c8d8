package change

import (
	"fmt"
	"time"

	"github.com/rangekv/rangekv/kv"
)

const (
	// resendAfter is how long a message may go unanswered before it is sent again.
	resendAfter = 250 * time.Millisecond
	// pollEvery paces the steps for which a frozen range, or a handover, waits.
	pollEvery = 10 * time.Millisecond

	// A new replica is given up when its node has been down for downLimit, or
	// when nothing has reached it for stallLimit.
	downLimit  = 15 * time.Second
	stallLimit = time.Minute
	// mergeLimit bounds how long a merge may keep a range frozen before it aborts.
	mergeLimit = time.Second
	// lastFeedLimit is how long a published split keeps its catch-up log for the new node.
	lastFeedLimit = 5 * time.Second
)

// Step is what a change needs next.
type Step uint8

// The steps. Each names the Driver method that takes its result, if it has one.
const (
	// Wait means that the last step is still under way.
	Wait Step = iota
	// Idle means that the range has no change, and the driver can Begin one.
	Idle
	// Propose asks for an entry with the driver's Command.
	Propose

	FindBoundary  // FoundBoundary
	AllocateID    // Allocated
	MeasureChild  // Measured
	CopyChild     // CopiedChild
	FeedChild     // Fed
	TellDirectory // Confirmed

	// HandOver asks that the leader, whose replica is leaving, give the range away.
	HandOver

	FreezeRight // Confirmed
	PollFrozen  // FrozenOn
	ThawRight   // Confirmed
)

// Facts are what a leader knows besides its range's replicated state.
type Facts struct {
	Self kv.NodeID
	// Proposing is set while an entry that the driver asked for has yet to apply.
	Proposing bool
	// MaxBytes is range.max_bytes.
	MaxBytes int64

	// These are of the node that the change's Move goes To.
	TargetUp bool
	// TargetHas is any count that grows while data reaches it.
	TargetHas int64
	// TargetCaughtUp is set once its replica is close behind the log.
	TargetCaughtUp bool
}

// Driver leads one range through one change after another, on its leader. It
// keeps nothing that matters: a new driver resumes from the Record.
type Driver struct {
	// Command is what Propose proposes.
	Command Command
	// Failure, once set, is why the last change was given up.
	Failure string

	stage
}

// stage is what a driver has learned since the record's phase or the range's epoch changed.
type stage struct {
	// Token names the stage. The result of a step is given with the Token that
	// the step was asked under, since it may come late.
	Token uint64
	phase Phase
	epoch kv.Epoch
	since time.Duration

	asked   Step
	askedAt time.Duration

	// begun is a change that has yet to be planned in the log.
	begun     *Command
	confirmed bool
	cancelled bool
	base      *kv.Usage
	target    target
	feed      feed
	frozen    map[kv.NodeID]bool
}

// target watches the node that a replica is being copied to.
type target struct {
	upAt, progressAt time.Duration
	has              int64
}

// trouble returns why to give the node up, or "".
func (t *target) trouble(now time.Duration, node kv.NodeID, facts Facts) string {
	if facts.TargetUp {
		t.upAt = now
	}
	if facts.TargetHas != t.has {
		t.has, t.progressAt = facts.TargetHas, now
	}
	switch {
	case now-t.upAt > downLimit:
		return fmt.Sprintf("node %d went down", node)
	case now-t.progressAt > stallLimit:
		return fmt.Sprintf("node %d takes no data", node)
	}
	return ""
}

// Begin starts a change, while the driver is Idle. A split with no Key is cut by size.
func (d *Driver) Begin(command Command) { d.begun, d.Failure = &command, "" }

// Cancel gives up the change if nothing of it is published, and reports whether it can.
func (d *Driver) Cancel(r *Range) bool {
	d.cancelled = r.Change.Phase == SplitPlanned || r.Change.Phase == MergePlanned || r.Learning()
	return d.cancelled
}

// Next returns the step to take now.
func (d *Driver) Next(now time.Duration, r *Range, facts Facts) Step {
	if d.phase != r.Change.Phase || d.epoch != r.Descriptor.Epoch {
		d.stage = stage{
			Token: d.Token + 1, phase: r.Change.Phase, epoch: r.Descriptor.Epoch, since: now,
			target: target{upAt: now, progressAt: now},
		}
	}
	if facts.Proposing {
		return Wait
	}
	step := d.needed(now, r, facts)
	if step == d.asked && now-d.askedAt < patience(step) {
		return Wait
	}
	d.asked, d.askedAt = step, now
	return step
}

// patience returns how long to wait for a step before asking for it again.
func patience(step Step) time.Duration {
	switch step {
	case Wait, Idle, Propose:
		return 0
	case FindBoundary, MeasureChild, CopyChild:
		return time.Duration(1<<63 - 1) // these always end, and say so
	case HandOver, PollFrozen:
		return pollEvery
	case FreezeRight, ThawRight:
		return 5 * pollEvery
	default:
		return resendAfter
	}
}

func (d *Driver) propose(kind Kind, plan Plan) Step {
	d.Command = Command{Kind: kind, Plan: plan}
	return Propose
}

const cancelledByHand = "it was cancelled"

func (d *Driver) needed(now time.Duration, r *Range, facts Facts) Step {
	switch r.Change.Phase {
	case None:
		return d.prepare()
	case SplitPlanned:
		return d.split(now, r, facts)
	case Moving:
		return d.move(now, r, facts)
	case MergePlanned:
		return d.merge(now, r)
	case MergeAborted:
		if !d.confirmed {
			return ThawRight
		}
	case Frozen:
		return Wait
	case Published:
		if !d.confirmed {
			return TellDirectory
		}
		if r.Change.Placed() && !r.PlacedChild() && !d.feed.over() && now-d.since < lastFeedLimit {
			return FeedChild
		}
	}
	return d.propose(Settle, Plan{})
}

func (d *Driver) prepare() Step {
	switch c := d.begun; {
	case c == nil:
		return Idle
	case c.Kind == PlanSplit && c.Plan.Key == "":
		return FindBoundary
	case (c.Kind == PlanSplit || c.Kind == PlanMerge) && c.Plan.ID == 0:
		return AllocateID
	default:
		d.begun = nil
		return d.propose(c.Kind, c.Plan)
	}
}

func (d *Driver) move(now time.Duration, r *Range, facts Facts) Step {
	if r.Learning() {
		if d.Failure = d.target.trouble(now, r.Change.Move.To, facts); d.cancelled {
			d.Failure = cancelledByHand
		}
		if d.Failure != "" {
			return d.propose(AbandonMove, Plan{Reason: d.Failure})
		}
		if !facts.TargetCaughtUp {
			return Wait
		}
	}
	if r.has(facts.Self, kv.Outgoing) {
		return HandOver
	}
	return d.propose(AdvanceMove, Plan{})
}

// merge commits only once every replica of the right range is frozen, since
// each replica of the left takes in the one on its own node.
func (d *Driver) merge(now time.Duration, r *Range) Step {
	switch {
	case len(d.frozen) == len(r.Descriptor.Replicas):
		return d.propose(CommitMerge, Plan{})
	case d.cancelled:
		d.Failure = cancelledByHand
	case now-d.since > mergeLimit && d.confirmed:
		d.Failure = fmt.Sprintf("a replica of range %d is down or behind", r.Change.Other.ID)
	case now-d.since > mergeLimit:
		d.Failure = fmt.Sprintf("range %d is changing, or has no leader", r.Change.Other.ID)
	case d.confirmed:
		return PollFrozen
	default:
		return FreezeRight
	}
	return d.propose(AbortMerge, Plan{})
}

// Begun returns the plan of the change that is being prepared.
func (d *Driver) Begun() Plan { return d.begun.Plan }

// FoundBoundary takes a split's key, or "" if the range cannot be split.
func (d *Driver) FoundBoundary(token uint64, key string) {
	if token != d.Token || d.begun == nil {
		return
	}
	if d.begun.Plan.Key, d.asked = key, Wait; key == "" {
		d.begun = nil
	}
}

// Allocated takes an ID that has never been used, and a place for a child that has none.
func (d *Driver) Allocated(token uint64, id kv.RangeID, place kv.Move) {
	if token == d.Token && d.begun != nil && d.begun.Plan.ID == 0 {
		if d.begun.Plan.ID = id; d.begun.Plan.Move == (kv.Move{}) {
			d.begun.Plan.Move = place
		}
	}
}

// Confirmed notes that the directory, or the right range, has done as asked.
func (d *Driver) Confirmed(token uint64) { d.confirmed = d.confirmed || token == d.Token }

// FrozenOn notes that a node's replicas have durably applied the plan and the freeze.
func (d *Driver) FrozenOn(token uint64, node kv.NodeID) {
	if token != d.Token {
		return
	}
	if d.frozen == nil {
		d.frozen = map[kv.NodeID]bool{}
	}
	d.frozen[node] = true
}

// Describe says what the change is doing, for operators.
func (d *Driver) Describe(r *Range) string {
	switch phase := r.Change.Phase; {
	case phase == SplitPlanned && d.base == nil:
		return "measuring the child"
	case phase == SplitPlanned && d.feed.Status == Following:
		return "catching the child up"
	case phase == SplitPlanned:
		return "copying the child"
	case r.Learning():
		return "copying"
	case phase == Moving:
		return "swapping replicas"
	case phase == MergePlanned:
		return fmt.Sprintf("freezing range %d", r.Change.Other.ID)
	case phase == MergeAborted:
		return fmt.Sprintf("thawing range %d", r.Change.Other.ID)
	case phase == Frozen:
		return fmt.Sprintf("frozen for range %d", r.Change.Other.ID)
	case phase == Published:
		return "telling the directory"
	}
	return ""
}
