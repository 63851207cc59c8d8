package change

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/rangekv/rangekv/kv"
)

const (
	letters = "abcdefghijklmnopqrstuvwxyz"
	nodes   = 5
)

// world is the ranges of a span, in key order, and what they have been.
type world struct {
	*rand.Rand
	ranges []Range
	lastID kv.RangeID
	// replicas has the node of each replica there has been, or zero once it is gone.
	replicas map[kv.RangeID]map[kv.ReplicaID]kv.NodeID
}

// command is as likely not to fit the range as to fit.
func (w *world) command(i int) Command {
	r := &w.ranges[i]
	c := Command{Kind: Kind(1 + w.IntN(int(Settle))), Plan: Plan{Reason: []string{"", "a reason"}[w.IntN(2)]}}
	move := kv.Move{From: kv.NodeID(w.IntN(nodes + 1)), To: kv.NodeID(w.IntN(nodes + 1))}
	switch left := &w.ranges[max(i-1, 0)]; c.Kind {
	case PlanSplit:
		w.lastID++
		c.Plan.ID, c.Plan.Key = w.lastID, stored(string(letters[w.IntN(len(letters))]))
		// The leader checks a child's place before it proposes the plan.
		if move.To != 0 && canMove(&r.Descriptor, move) {
			c.Plan.Move = move
		}
	case PublishSplit:
		if c.Plan = r.Change.Plan; w.IntN(4) == 0 {
			c.Plan.ID, c.Plan.Move = c.Plan.ID+kv.RangeID(w.IntN(2)), kv.Move{}
		}
	case PlanMove:
		c.Plan.Move = move
	case PlanMerge:
		w.lastID++
		c.Plan.ID, c.Plan.Other = w.lastID, new(w.ranges[min(i+1, len(w.ranges)-1)].Descriptor)
	case Freeze:
		// It carries the epoch that was planned for, and in any other is not applied.
		if other := left.Change.Other; i > 0 && other != nil && other.ID == r.Descriptor.ID && other.Epoch == r.Descriptor.Epoch {
			c.Plan.ID = left.Change.ID
		}
		c.Plan.Other = new(left.Descriptor)
	case Thaw:
		if left.Change.Phase != MergePlanned {
			c.Plan.ID = r.Change.ID
		}
	default:
	}
	return c
}

func (w *world) apply(i int, c *Command) (fitted bool) {
	r := &w.ranges[i]
	switch c.Kind {
	case PublishSplit:
		child, ok := r.PublishSplit(c)
		if ok {
			w.ranges = slices.Insert(w.ranges, i+1, child)
		}
		return ok
	case CommitMerge:
		if i+1 == len(w.ranges) || !r.Awaits(&w.ranges[i+1]) {
			return false
		}
		r.CommitMerge(&w.ranges[i+1])
		w.ranges = slices.Delete(w.ranges, i+1, i+2)
		return true
	default:
		return r.Apply(c)
	}
}

func encode(r *Range) []byte { return r.Change.Append(r.Descriptor.Append(nil)) }

// quorumsMeet reports whether every quorum of one group shares a node with every quorum of another.
func quorumsMeet(a, b *kv.Descriptor) bool {
	for set := range 1 << nodes {
		in := func(node kv.NodeID) bool { return set>>(node-1)&1 == 1 }
		if a.HasQuorum(in) && b.HasQuorum(func(node kv.NodeID) bool { return !in(node) }) {
			return false
		}
	}
	return true
}

// succession returns what is wrong with one descriptor following another over some keys.
func succession(old, next *kv.Descriptor) error {
	same := old.ID == next.ID && old.Span == next.Span && slices.Equal(old.Replicas, next.Replicas)
	switch {
	case next.Epoch < old.Epoch || next.Epoch == old.Epoch && !same:
		return fmt.Errorf("the epoch does not rise from %v to %v", old, next)
	case !same && (len(next.Voters()) == 0 || !quorumsMeet(old, next)):
		return fmt.Errorf("%v and %v have quorums that do not meet", old.Replicas, next.Replicas)
	}
	return nil
}

func (w *world) noteReplicas(desc *kv.Descriptor) error {
	if w.replicas[desc.ID] == nil {
		w.replicas[desc.ID] = map[kv.ReplicaID]kv.NodeID{}
	}
	known := w.replicas[desc.ID]
	for _, r := range desc.Replicas {
		if node, ok := known[r.ID]; ok && node != r.Node || len(slices.Compact(desc.Nodes())) != len(desc.Replicas) {
			return fmt.Errorf("%v reuses an ID or a node in %v", desc, desc.Replicas)
		}
		known[r.ID] = r.Node
	}
	for id := range known {
		known[id] = desc.NodeOf(id)
	}
	return nil
}

func (w *world) check(before []Range) error {
	whole := newRange().Descriptor.Span
	end := whole.Start
	for i := range w.ranges {
		desc := &w.ranges[i].Descriptor
		if desc.Span.Start != end || desc.Span.Empty() {
			return fmt.Errorf("%v does not start at %q", desc, end)
		}
		end = desc.Span.End
		for j := range before {
			if old := &before[j].Descriptor; old.Span.Start < desc.Span.End && desc.Span.Start < old.Span.End {
				if err := succession(old, desc); err != nil {
					return err
				}
			}
		}
		if err := w.noteReplicas(desc); err != nil {
			return err
		}
	}
	if end != whole.End {
		return fmt.Errorf("the ranges end at %q", end)
	}
	return nil
}

func TestAnyCommandsKeepKeysCoveredEpochsRisingAndQuorumsMeeting(t *testing.T) {
	fitted := map[Kind]int{}
	for seed := range uint64(100) {
		w := world{Rand: rand.New(rand.NewPCG(seed, 0)), ranges: []Range{newRange()}, lastID: 2, replicas: map[kv.RangeID]map[kv.ReplicaID]kv.NodeID{}}
		for step := range 1000 {
			i, before := w.IntN(len(w.ranges)), slices.Clone(w.ranges)
			c, was := w.command(i), encode(&w.ranges[i])
			fits := w.apply(i, &c)
			is := encode(&w.ranges[i])
			if !fits {
				if !bytes.Equal(is, was) {
					t.Fatalf("seed %d, step %d: %+v did not fit, and changed the range", seed, step, c)
				}
				continue
			}
			fitted[c.Kind]++
			if err := w.check(before); err != nil {
				t.Fatalf("seed %d, step %d, after %+v: %v", seed, step, c, err)
			}
			// Each step goes on from what a restart would read.
			d := kv.NewDecoder(is)
			if w.ranges[i] = (Range{Descriptor: d.Descriptor(), Change: DecodeRecord(&d)}); d.Finish() != nil || !bytes.Equal(encode(&w.ranges[i]), is) {
				t.Fatalf("seed %d, step %d: the record does not decode after %+v", seed, step, c)
			}
		}
	}
	for kind := PlanSplit; kind <= Settle; kind++ {
		if fitted[kind] < 10 {
			t.Errorf("commands of kind %d fitted only %d times", kind, fitted[kind])
		}
	}
}

func TestAFreezeThatArrivesAfterItsThawDoesNothing(t *testing.T) {
	r, plan := newRange(), Plan{ID: 7, Other: new(newRange().Descriptor)}
	r.Apply(&Command{Kind: Thaw, Plan: plan})
	if r.Apply(&Command{Kind: Freeze, Plan: plan}) {
		t.Fatal("an aborted merge froze the range")
	}
	r.Apply(&Command{Kind: Freeze, Plan: Plan{ID: 8, Other: plan.Other}})
	if r.Apply(&Command{Kind: Thaw, Plan: plan}); r.Change.Phase != Frozen {
		t.Error("an earlier merge's abort thawed the range")
	}
}
