package change

import (
	"reflect"
	"testing"
	"time"

	"github.com/rangekv/rangekv/kv"
)

func newRange() Range {
	return Range{Descriptor: kv.Descriptor{
		ID: 2, Span: kv.DefaultKeyspace.Span("b", "y"), Epoch: 4,
		Replicas: []kv.Replica{{ID: 1, Node: 1}, {ID: 2, Node: 2}, {ID: 3, Node: 3}}, LastReplica: 3,
	}}
}

var stored = kv.DefaultKeyspace.Key

func TestASplitIgnoresStepsThatDoNotFit(t *testing.T) {
	r := newRange()
	plan := func(key string, id kv.RangeID) bool {
		return r.Apply(&Command{Kind: PlanSplit, Plan: Plan{Key: stored(key), ID: id, Reason: "size"}})
	}
	for _, key := range []string{"a", "b", "y", "z"} {
		if plan(key, 3) || r.Change.Phase != None {
			t.Fatalf("%q, which is not strictly inside, was planned", key)
		}
	}
	plan("m", 3)
	plan("n", 4)
	r.Apply(&Command{Kind: Settle})
	if _, ok := r.PublishSplit(&Command{Plan: Plan{ID: 4}}); ok {
		t.Fatal("a second plan was published")
	}
	r.PublishSplit(&Command{Plan: Plan{ID: 3}})
	left, right := newRange().Descriptor, newRange().Descriptor
	left.Span.End, left.Epoch = stored("m"), 5
	right.ID, right.Span.Start, right.Epoch = 3, stored("m"), 5
	if got, want := r.Change.Publication.Results, []kv.Descriptor{left, right}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

// leader is a driver with its range, which applies at once what it proposes.
type leader struct {
	Driver
	t     *testing.T
	r     Range
	now   time.Duration
	facts Facts
}

func newLeader(t *testing.T) *leader {
	l := &leader{t: t, r: newRange(), facts: Facts{Self: 1, MaxBytes: 100, TargetUp: true}}
	l.asks(Idle)
	return l
}

func (l *leader) asks(steps ...Step) {
	l.t.Helper()
	for _, step := range steps {
		if got := l.Next(l.now, &l.r, l.facts); got != step {
			l.t.Fatalf("got step %d, want %d", got, step)
		}
	}
}

func (l *leader) proposes(kinds ...Kind) {
	l.t.Helper()
	for _, kind := range kinds {
		l.asks(Propose)
		fits := l.r.Apply(&l.Command)
		if kind == PublishSplit {
			_, fits = l.r.PublishSplit(&l.Command)
		}
		if l.Command.Kind != kind || !fits {
			l.t.Fatalf("proposed kind %d, which fits: %v; want kind %d", l.Command.Kind, fits, kind)
		}
	}
}

func TestADriverRepeatsLostStepsAndIgnoresLateResults(t *testing.T) {
	l := newLeader(t)
	l.Begin(Command{Kind: PlanSplit})
	l.asks(FindBoundary, Wait)
	l.FoundBoundary(l.Token-1, stored("c"))
	l.asks(Wait)
	l.FoundBoundary(l.Token, stored("m"))
	l.asks(AllocateID, Wait)
	l.now += resendAfter
	l.asks(AllocateID)
	l.Allocated(l.Token, 3, kv.Move{})
	l.proposes(PlanSplit)

	l.Driver = Driver{} // another replica leads
	l.asks(MeasureChild)
	planned := l.Token
	l.Measured(planned, kv.Usage{})
	l.proposes(PublishSplit)
	l.asks(TellDirectory)
	l.Confirmed(planned)
	l.asks(Wait)
	l.Confirmed(l.Token)
	l.proposes(Settle)
	l.asks(Idle)
}

func TestAPlacedSplitGoesOnWithoutANodeThatFails(t *testing.T) {
	for name, c := range map[string]struct {
		then   func(*leader)
		placed bool
	}{
		"caught up":      {func(l *leader) { l.Fed(l.Token, Frontier{Status: Following, Index: 9}, new(uint64(9))) }, true},
		"down":           {func(l *leader) { l.facts.TargetUp, l.now = false, downLimit+1 }, false},
		"stalled":        {func(l *leader) { l.now = stallLimit + 1 }, false},
		"too far behind": {func(l *leader) { l.r.Change.CaughtBytes = catchUpFactor*l.facts.MaxBytes + 1 }, false},
		"copies fail": {func(l *leader) {
			for range maxCopies {
				l.CopiedChild(l.Token, false)
			}
		}, false},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLeader(t)
			l.Begin(Command{Kind: PlanSplit, Plan: Plan{ID: 3, Key: stored("m"), Move: kv.Move{From: 1, To: 4}}})
			l.proposes(PlanSplit)
			l.asks(MeasureChild)
			l.Measured(l.Token, kv.Usage{})
			l.asks(FeedChild)
			c.then(l)
			l.proposes(PublishSplit)
			if _, placed := l.r.Change.Publication.Results[1].ReplicaOn(4); placed != c.placed {
				t.Errorf("the child is placed: %v", placed)
			}
		})
	}
}

func TestAMoveWaitsForItsLearnerAndALeavingLeaderHandsOver(t *testing.T) {
	l := newLeader(t)
	l.Begin(Command{Kind: PlanMove, Plan: Plan{Move: kv.Move{From: 1, To: 4}}})
	l.proposes(PlanMove)
	l.asks(Wait)
	l.facts.TargetCaughtUp = true
	l.proposes(AdvanceMove)
	l.asks(HandOver)
	if l.Cancel(&l.r) {
		t.Error("a move was cancelled after its learner got a vote")
	}
	l.Driver, l.facts.Self = Driver{}, 4
	l.proposes(AdvanceMove, AdvanceMove)
	l.asks(TellDirectory)
}

func TestAMergeAbortsUnlessEveryReplicaFreezes(t *testing.T) {
	l, right := newLeader(t), newRange().Descriptor
	right.ID, right.Span = 3, kv.DefaultKeyspace.Span("y", "")
	l.Begin(Command{Kind: PlanMerge, Plan: Plan{ID: 4, Other: &right}})
	l.proposes(PlanMerge)
	l.asks(FreezeRight)
	l.Confirmed(l.Token)
	l.FrozenOn(l.Token, 1)
	l.FrozenOn(l.Token, 2)
	l.FrozenOn(l.Token-1, 3)
	l.asks(PollFrozen)
	l.now += mergeLimit + 1
	l.proposes(AbortMerge)
	l.asks(ThawRight, Wait)
	l.Confirmed(l.Token)
	l.proposes(Settle)
}
