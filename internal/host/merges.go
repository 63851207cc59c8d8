package host

import (
	"github.com/rangekv/rangekv/change"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/replica/eval"
)

// askRight asks the leader of a merge's right range to freeze or thaw it. This
// node's own replica of that range says who leads it.
func (h *Host) askRight(left *member, op kv.Op, done func(kv.Reply)) {
	plan := left.State().Change.Plan
	planned, right := plan.Other, h.replicas.byID[plan.Other.ID]
	self, _ := planned.ReplicaOn(h.Self.ID)
	movedOn := self.ID <= h.removals.tombstones[planned.ID] || right != nil && right.State().Descriptor.Epoch > planned.Epoch
	switch {
	case movedOn && op == kv.OpThaw:
		done(kv.Reply{}) // it was not frozen, and a freeze of its old epoch now does nothing
	case !movedOn && right != nil:
		plan.Other = &left.State().Descriptor
		h.ask(right.Route().Leader,
			kv.Request{Op: op, Range: planned.ID, Epoch: planned.Epoch, Key: planned.Span.Start, Value: plan.Append(nil)}, done)
	}
}

// obeyLeft freezes or thaws a range, and answers once it is so.
func (h *Host) obeyLeft(r *member, call *kv.Call) {
	d := kv.NewDecoder(call.Value)
	command := change.Command{Kind: change.Freeze, Plan: change.DecodePlan(&d)}
	if d.Finish() != nil || command.Plan.Other == nil {
		call.Fail(kv.Errorf(kv.Invalid, "the plan of the merge is malformed"))
		return
	}
	if call.Op == kv.OpThaw {
		command.Kind = change.Thaw
	}
	r.Propose(eval.Command{Kind: eval.Change, Change: command}, func(*eval.Outcome) {
		record := &r.State().Change
		if call.Op == kv.OpThaw && record.Thawed >= command.Plan.ID || call.Op == kv.OpFreeze && r.Frozen() && record.ID == command.Plan.ID {
			call.Answer(kv.Reply{})
		} else {
			call.Fail(kv.Errorf(kv.Unavailable, "range %d is changing", r.ID()))
		}
	})
}

func (h *Host) confirmFrozen(call *kv.Call) {
	if r := h.replicas.byID[call.Range]; r != nil && h.awaited(r) && r.State().Change.ID == kv.RangeID(call.Limit) {
		call.Answer(kv.Reply{})
	} else {
		call.Fail(kv.Errorf(kv.Unavailable, "range %d is not yet frozen on node %d", call.Range, h.Self.ID))
	}
}
