package host

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/rangekv/rangekv/change"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rangestore"
	"github.com/rangekv/rangekv/replica/eval"
	"github.com/rangekv/rangekv/split"
)

// changing carries out the steps of a range's change driver, in one term of its leader.
type changing struct {
	driver change.Driver
	term   uint64
	// proposing is set while one of its entries has yet to apply.
	proposing bool
	orders    []*order
	cancels   []*kv.Call
	// begunAt and busyAt are when the range was last idle, and last not.
	begunAt, busyAt time.Duration
	// copied counts the bytes sent for the change.
	copied int64
}

func (h *Host) changing(r *member) *changing {
	c := h.changes[r.ID()]
	if c == nil {
		c = &changing{term: r.Term(), begunAt: h.env.Now}
		h.changes[r.ID()] = c
	}
	return c
}

func (h *Host) tickChanges() {
	for _, id := range slices.Sorted(maps.Keys(h.changes)) {
		h.replicas.touch(h.replicas.byID[id])
	}
}

// driveChange takes the next step that a range needs, if it needs any.
func (h *Host) driveChange(r *member) {
	state, c := r.State(), h.changes[r.ID()]
	if c != nil && c.term != r.Term() {
		for _, o := range c.orders {
			h.env.Released = append(h.env.Released, o.Call)
		}
		h.env.Released = append(h.env.Released, c.cancels...)
		delete(h.changes, r.ID())
		c = nil
	}
	if !r.Ready() || c == nil && state.Change.Phase == change.None && !h.tooLarge(r) {
		return
	}
	c = h.changing(r)
	step := c.driver.Next(h.env.Now, &state.Range, h.facts(r, c))
	if step == change.Idle {
		h.beginChange(r, c)
		return
	}
	c.busyAt = h.env.Now
	h.reportProgress(r, c)
	h.takeStep(r, c, step)
}

func (h *Host) tooLarge(r *member) bool {
	return r.ID() != kv.SystemRange && split.TooLarge(r.State().Usage, h.env.Settings)
}

func (h *Host) facts(r *member, c *changing) change.Facts {
	facts := change.Facts{Self: h.Self.ID, Proposing: c.proposing, MaxBytes: h.env.Settings.RangeMaxBytes}
	if to := r.State().Change.Move.To; to != 0 {
		match, near := r.Following(to)
		facts.TargetUp, facts.TargetCaughtUp = h.env.Support.Peer(to).Up(h.env.Now), near
		facts.TargetHas = c.copied + int64(match) + int64(c.driver.Frontier().Index)
	}
	return facts
}

func (h *Host) beginChange(r *member, c *changing) {
	answerCancels(r, c)
	command := h.serveOrders(r, c)
	if command == nil && h.tooLarge(r) {
		command = &change.Command{Kind: change.PlanSplit, Plan: change.Plan{Reason: fmt.Sprintf("it holds %s, and range.max_bytes is %s",
			humanize.IBytes(uint64(r.State().Usage.Bytes)), humanize.IBytes(uint64(h.env.Settings.RangeMaxBytes)))}}
	}
	switch {
	case command != nil:
		c.driver.Begin(*command)
		c.begunAt, c.copied = h.env.Now, 0
		h.replicas.touch(r)
	case c.driver.Failure == "" || h.env.Now-c.busyAt > time.Second:
		// A failure is kept a little, for an operator who is between two polls.
		delete(h.changes, r.ID())
	}
}

func (h *Host) takeStep(r *member, c *changing, step change.Step) {
	d, state := &c.driver, r.State()
	token := d.Token
	confirmed := func(kv.Reply) {
		d.Confirmed(token)
		h.replicas.touch(r)
	}
	switch step {
	case change.Wait, change.Idle:
	case change.Propose:
		h.proposeChange(r, c)
	case change.FindBoundary:
		bytes := split.LeftBytes(state.Usage, r.Sample().Rising(), h.env.Settings)
		measure(h, r, func(view *rangestore.View, state *eval.State) string { return eval.Boundary(view, state, bytes) },
			func(key string) { d.FoundBoundary(token, key) })
	case change.AllocateID:
		request := kv.Request{Op: kv.OpAllocate, Key: r.span.Start}
		if plan := d.Begun(); plan.Key != "" && !plan.ByHand() && h.tooLarge(r) {
			request.Limit = state.Usage.Bytes / 2
		}
		h.askSystem(request, func(reply kv.Reply) {
			place, _ := kv.ParseJSON[kv.Move](reply.Value) // none, if it is malformed
			if h.checkMove(r, place, request.Limit) != nil {
				place = kv.Move{}
			}
			d.Allocated(token, kv.RangeID(reply.Number), place)
			h.replicas.touch(r)
		})
	case change.MeasureChild:
		measure(h, r, eval.ChildBase, func(base kv.Usage) { d.Measured(token, base) })
	case change.CopyChild:
		h.sendChild(r, c, token)
	case change.FeedChild:
		h.feedChild(r, c, token)
	case change.TellDirectory:
		h.askSystem(kv.Request{Op: kv.OpPublish, Value: kv.JSON(state.Change.Publication)}, confirmed)
	case change.HandOver:
		_ = r.HandOver(r.Successor()) // with no successor yet, it is asked for again
		h.replicas.touch(r)
	case change.FreezeRight:
		h.askRight(r, kv.OpFreeze, confirmed)
	case change.ThawRight:
		h.askRight(r, kv.OpThaw, confirmed)
	case change.PollFrozen:
		for _, node := range state.Descriptor.Nodes() {
			h.ask(node, kv.Request{Op: kv.OpFrozen, Range: state.Change.Other.ID, Limit: int64(state.Change.ID)}, func(kv.Reply) {
				d.FrozenOn(token, node)
				h.replicas.touch(r)
			})
		}
	}
}

func (h *Host) proposeChange(r *member, c *changing) {
	command := c.driver.Command
	c.proposing = true
	r.Propose(eval.Command{Kind: eval.Change, Change: command}, func(outcome *eval.Outcome) {
		c.proposing = false
		switch published := outcome != nil && r.State().Change.Phase == change.Published; {
		case published && command.Kind == change.PublishSplit:
			h.Counters.Splits.Add(1)
			h.Counters.SplitNanos.Add(uint64(h.env.Now - c.begunAt))
		case published && command.Kind == change.CommitMerge:
			h.Counters.Merges.Add(1)
		case published && command.Kind == change.AdvanceMove:
			h.Counters.Moves.Add(1)
		}
	})
	h.replicas.touch(r)
}

// status describes a replica, with the progress of the change that it leads.
func (h *Host) status(r *member) kv.ReplicaStatus {
	status := r.Status()
	if c := h.changes[r.ID()]; c != nil && status.State != kv.Active {
		status.Progress = kv.Progress{Phase: c.driver.Describe(&r.State().Range), Move: r.State().PendingMove(), Copied: c.copied}
	}
	return status
}

// measure reads a whole range in the background. If the range has left its
// epoch or its phase by then, the result is dropped.
func measure[T any](h *Host, r *member, read func(*rangestore.View, *eval.State) T, take func(T)) {
	id, epoch, phase := r.ID(), r.State().Descriptor.Epoch, r.State().Change.Phase
	h.Driver.Run(BackgroundLane, func() func() {
		view := h.Store.Checkpointed()
		defer view.Close()
		state, ok := eval.LoadState(view, id)
		if !ok || state.Descriptor.Epoch != epoch || state.Change.Phase != phase {
			return nil
		}
		result := read(view, &state)
		return func() {
			take(result)
			h.replicas.touch(r)
		}
	})
}
