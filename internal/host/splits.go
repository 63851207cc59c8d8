package host

import (
	"maps"
	"slices"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rangestore"
	"github.com/rangekv/rangekv/replica/eval"
	"github.com/rangekv/rangekv/split"
)

// splitting carries out the steps of a range's split driver, for one term of its leader.
type splitting struct {
	driver split.Driver
	term   uint64
	// proposing is set while one of its entries has yet to apply.
	proposing bool
	// calls are the operators who wait for boundaries.
	calls []*kv.Call
}

func (h *Host) splitting(r *member) *splitting {
	s := h.splits[r.ID()]
	if s == nil {
		s = &splitting{term: r.Term()}
		h.splits[r.ID()] = s
	}
	return s
}

func (h *Host) tickSplits() {
	for _, id := range slices.Sorted(maps.Keys(h.splits)) {
		h.replicas.touch(h.replicas.byID[id])
	}
}

// driveSplit takes the next step that a range needs, if it needs any.
func (h *Host) driveSplit(r *member) {
	state := r.State()
	s := h.splits[r.ID()]
	if s != nil && s.term != r.Term() {
		h.env.Released = append(h.env.Released, s.calls...)
		delete(h.splits, r.ID())
		s = nil
	}
	if !r.Ready() || r.ID() == kv.SystemRange ||
		s == nil && state.Change.Phase == split.None && !split.TooLarge(state.Usage, h.env.Settings) {
		return
	}
	s = h.splitting(r)
	wanted := h.answerSplits(r, s)
	h.takeSplitStep(r, s, s.driver.Next(h.env.Now, split.Range{
		Descriptor: &state.Descriptor, Usage: state.Usage, Change: &state.Change, Busy: s.proposing, Wanted: wanted,
	}, h.env.Settings))
}

// answerSplits deals with the calls that need no split of this range, and
// returns a boundary that is still wanted.
func (h *Host) answerSplits(r *member, s *splitting) (wanted string) {
	desc := &r.State().Descriptor
	if r.State().Change.Phase != split.None || s.proposing {
		return ""
	}
	s.calls = slices.DeleteFunc(s.calls, func(call *kv.Call) bool {
		switch {
		case !desc.Span.Contains(call.Key):
			h.redirect(call)
		case call.Key != desc.Span.Start:
			wanted = call.Key
			return false
		case !desc.Manual:
			h.proposeSplit(r, s, eval.Command{Kind: eval.PlanSplit, Plan: split.Plan{Key: call.Key, Manual: true}})
			return false
		default:
			call.Answer(kv.Reply{Routes: []kv.Route{r.Route()}})
		}
		return true
	})
	return wanted
}

func (h *Host) takeSplitStep(r *member, s *splitting, step split.Step) {
	d, state := &s.driver, r.State()
	epoch := state.Descriptor.Epoch
	switch step {
	case split.Wait:
	case split.Finish:
		delete(h.splits, r.ID())
	case split.FindMiddle:
		measure(h, r, eval.Middle, func(key string) { d.FoundMiddle(epoch, key) })
	case split.AllocateID:
		h.askSystem(kv.Request{Op: kv.OpAllocateRange}, func(reply kv.Reply) {
			d.AllocatedID(epoch, kv.RangeID(reply.Number))
			h.replicas.touch(r)
		})
	case split.ProposePlan:
		h.proposeSplit(r, s, eval.Command{Kind: eval.PlanSplit, Plan: d.Plan})
	case split.MeasureChild:
		measure(h, r, eval.ChildBase, func(base kv.Usage) { d.Measured(epoch, base) })
	case split.ProposePublish:
		h.Counters.Splits.Add(1)
		h.proposeSplit(r, s, eval.Command{Kind: eval.PublishSplit, Plan: state.Change.Plan, Base: d.Base})
	case split.TellDirectory:
		h.askSystem(kv.Request{Op: kv.OpPublish, Value: kv.JSON(state.Change.Results)}, func(kv.Reply) {
			d.Told(epoch)
			h.replicas.touch(r)
		})
	case split.ProposeSettle:
		h.proposeSplit(r, s, eval.Command{Kind: eval.SettleSplit})
	}
}

func (h *Host) proposeSplit(r *member, s *splitting, command eval.Command) {
	s.proposing = true
	r.Propose(command, func(*eval.Outcome) { s.proposing = false })
	h.replicas.touch(r)
}

// measure reads a whole range in the background. If the range has left its
// epoch by then, the result is dropped.
func measure[T any](h *Host, r *member, read func(*rangestore.View, *eval.State) T, take func(T)) {
	id, epoch := r.ID(), r.State().Descriptor.Epoch
	h.Driver.Run(BackgroundLane, func() func() {
		view := h.Store.View()
		defer view.Close()
		state, ok := eval.LoadState(view, id)
		if !ok || state.Descriptor.Epoch != epoch {
			return nil
		}
		result := read(view, &state)
		return func() {
			take(result)
			h.replicas.touch(r)
		}
	})
}
