package host

import (
	"slices"
	"time"

	"github.com/rangekv/rangekv/change"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rebalance"
)

// answerWithin is how long an operator's order waits before it is told the progress.
const answerWithin = 200 * time.Millisecond

// order is a request that a range be in some shape. It can be repeated: it is
// done when the range is in that shape, however it got there.
type order struct {
	*kv.Call
	kv.Order
	at time.Duration
	// begun is set if a change was begun for it, here or before it was repeated.
	begun bool
}

func (o *order) byHand() bool { return o.Reason == "" }

func (h *Host) takeOrder(r *member, call *kv.Call) {
	o := &order{Call: call, at: h.env.Now, begun: call.Limit != 0}
	var err error
	if len(call.Value) > 0 {
		o.Order, err = kv.ParseJSON[kv.Order](call.Value)
	}
	switch {
	case err != nil:
		call.Fail(err)
	case call.Op == kv.OpLead:
		h.lead(r, o)
	case !o.byHand() && (h.changes[r.ID()] != nil || r.State().Change.Phase != change.None):
		call.Fail(kv.Errorf(kv.Unavailable, "range %d is changing already", r.ID()))
	default:
		c := h.changing(r)
		c.orders = append(c.orders, o)
	}
}

// lead hands a range over. An operator's call is then held, and redirected to
// the new leader, so that it is answered only once that one leads.
func (h *Host) lead(r *member, o *order) {
	switch {
	case o.Node == h.Self.ID && o.byHand():
		r.heldTerm, r.heldUntil = r.Term(), h.env.Now+kv.HoldByHand
	case o.Node == h.Self.ID, !o.byHand() && h.held(r):
	default:
		if err := r.HandOver(o.Node); err != nil {
			o.Fail(err)
			return
		}
		if o.byHand() {
			r.Hold(o.Call)
			return
		}
	}
	o.Answer(kv.Reply{})
}

func (h *Host) held(r *member) bool { return r.heldTerm == r.Term() && h.env.Now < r.heldUntil }

func (h *Host) cancel(r *member, call *kv.Call) {
	switch c := h.changes[r.ID()]; {
	case r.State().Change.Phase == change.None:
		call.Fail(kv.Errorf(kv.Refused, "range %d has no change under way", r.ID()))
	case c == nil:
		call.Fail(kv.Errorf(kv.Unavailable, "range %d has only just got its leader", r.ID()))
	case !c.driver.Cancel(&r.State().Range):
		call.Fail(kv.Errorf(kv.Refused, "the change of range %d is too far on to cancel, and is about to end", r.ID()))
	default:
		c.cancels = append(c.cancels, call)
	}
}

// answerCancels answers once the range is idle, since a step that was in flight may have won.
func answerCancels(r *member, c *changing) {
	for _, call := range take(&c.cancels) {
		if c.driver.Failure != "" {
			call.Answer(kv.Reply{})
		} else {
			call.Fail(kv.Errorf(kv.Refused, "the change of range %d ended before it could be cancelled", r.ID()))
		}
	}
}

// reportProgress answers the orders that have waited long enough to ask again.
func (h *Host) reportProgress(r *member, c *changing) {
	c.orders = slices.DeleteFunc(c.orders, func(o *order) bool {
		waited := h.env.Now-o.at >= answerWithin
		if waited {
			o.Answer(kv.Reply{Number: 1, Value: kv.JSON(h.status(r))})
		}
		return waited
	})
}

// serveOrders answers the orders that are done or cannot be, while the range is
// idle, and returns the change that the first of the others needs.
func (h *Host) serveOrders(r *member, c *changing) (next *change.Command) {
	c.orders = slices.DeleteFunc(c.orders, func(o *order) bool {
		if !r.span.Contains(o.Key) {
			h.redirect(o.Call)
			return true
		}
		command, err := h.judge(r, o)
		switch {
		case err == nil && command == nil:
			o.Answer(kv.Reply{Routes: []kv.Route{r.Route()}})
		case o.begun && c.driver.Failure != "":
			o.Fail(kv.Errorf(kv.Refused, "range %d was left as it was: %s", r.ID(), c.driver.Failure))
		case err != nil:
			o.Fail(err)
		case next != nil:
			return false
		default:
			if next, o.begun = command, true; o.byHand() {
				return false
			}
			o.Answer(kv.Reply{})
		}
		return true
	})
	return next
}

// judge returns the change that an order needs next, or nil if it is done.
func (h *Host) judge(r *member, o *order) (*change.Command, error) {
	desc, plan := &r.State().Descriptor, change.Plan{Reason: o.Reason, Move: o.Move}
	switch o.Op {
	case kv.OpMove:
		if _, holds := desc.ReplicaOn(o.Move.From); !holds && (o.To == 0 || desc.VotesOn(o.To)) {
			return nil, nil
		}
		err := h.checkMove(r, o.Move, r.State().Usage.Bytes)
		if err == nil && o.byHand() {
			// The rebalancer may break the rule, to restore a replica that is lost.
			err = rebalance.CheckMove(h.membership.catalog, desc, o.Move)
		}
		return &change.Command{Kind: change.PlanMove, Plan: plan}, err
	case kv.OpMerge:
		if desc.Span.End >= o.End {
			return nil, nil
		}
		err := h.findRight(r, &plan)
		return &change.Command{Kind: change.PlanMerge, Plan: plan}, err
	default:
		return h.judgeSplit(r, o, plan)
	}
}

func (h *Host) judgeSplit(r *member, o *order, plan change.Plan) (*change.Command, error) {
	desc, bytes := &r.State().Descriptor, r.State().Usage.Bytes
	if r.ID() == kv.SystemRange {
		return nil, kv.Errorf(kv.Invalid, "the system range does not split")
	}
	if plan.Key = o.Key; o.Share > 0 {
		plan.Key = r.Sample().Boundary(o.Share)
	}
	var err error
	if plan.Move.To = max(plan.Move.To, o.Node); o.Node != 0 && !desc.VotesOn(o.Node) {
		plan.Move, err = rebalance.Displace(h.membership.catalog, desc, h.Self.ID, o.Node)
	}
	switch move := plan.Move; {
	case err != nil || move == kv.Move{}:
	case move.To == 0 || move.From == 0 && !desc.VotesOn(move.To):
		err = kv.Errorf(kv.Invalid, "a child goes to a node that has the parent, or in place of one that has")
	case move.From != 0:
		err = h.checkMove(r, move, bytes/2)
	}
	switch {
	case plan.Key > desc.Span.Start:
		return &change.Command{Kind: change.PlanSplit, Plan: plan}, err
	case !o.byHand():
		return nil, kv.Errorf(kv.Unavailable, "no boundary divides the work of range %d", r.ID())
	case !desc.Manual:
		return &change.Command{Kind: change.MarkManual}, err
	case plan.Move.From != 0:
		return &change.Command{Kind: change.PlanMove, Plan: change.Plan{Move: plan.Move}}, err
	}
	return nil, nil
}

// checkMove returns why a replica cannot be moved now, or nil.
func (h *Host) checkMove(r *member, move kv.Move, bytes int64) error {
	desc := &r.State().Descriptor
	refuse := func(format string, args ...any) error { return kv.Errorf(kv.Refused, format, args...) }
	if move.From != 0 && !desc.VotesOn(move.From) {
		return refuse("node %d has no replica of range %d: those are on nodes %v", move.From, r.ID(), desc.Voters())
	}
	if move.To == 0 {
		if len(desc.Replicas) == 1 {
			return refuse("range %d cannot lose its only replica", r.ID())
		}
		return nil
	}
	listed, ok := h.membership.catalog.Node(move.To)
	switch to := h.describe(listed); {
	case !ok || to.Standing == kv.Removed:
		return kv.Errorf(kv.Invalid, "there is no node %d: 'rangekv nodes' lists them", move.To)
	case desc.VotesOn(move.To):
		return refuse("node %d has a replica of range %d already", move.To, r.ID())
	case to.Standing == kv.Leaving:
		return refuse("node %d is being decommissioned", move.To)
	case to.State != kv.Live:
		return refuse("node %d is %s", move.To, to.State)
	case !to.Disk.Fits(bytes):
		return refuse("node %d has no room: its disk has %d bytes free", move.To, to.Disk.Free)
	}
	return nil
}

// findRight puts in a plan the neighbour to merge with, or says why there is none.
func (h *Host) findRight(left *member, plan *change.Plan) error {
	right, ok := h.replicas.bySpan.Find(kv.Point{Key: left.span.End})
	if !ok || right.retired || right.State().Change.Phase != change.None ||
		!change.CanMerge(&left.State().Descriptor, &right.State().Descriptor) {
		return kv.Errorf(kv.Unavailable, "the range after range %d is changing, or is not on the same nodes", left.ID())
	}
	if bytes := left.State().Usage.Bytes + right.State().Usage.Bytes; bytes > h.env.Settings.RangeMaxBytes {
		return kv.Errorf(kv.Refused, "ranges %d and %d hold %d bytes between them, and range.max_bytes is %d",
			left.ID(), right.ID(), bytes, h.env.Settings.RangeMaxBytes)
	}
	plan.Other = new(right.State().Descriptor)
	return nil
}
