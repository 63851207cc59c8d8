package host

import (
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/replica/eval"
)

// Submit takes a call that Intake did not answer.
func (h *Host) Submit(call *kv.Call) {
	// Settling a transaction is what frees the calls that wait for it. Vouching
	// takes no room, and the queue may be full of those same calls.
	exempt := call.Op.Settles() || call.Op == kv.OpVouch
	if h.env.QueuedBytes >= h.QueueBytes && (call.Op.Target() == kv.ToRange || call.Op == kv.OpNow) && !exempt {
		h.refuse(call)
		return
	}
	h.dispatch(call)
}

func (h *Host) refuse(call *kv.Call) {
	h.Counters.Refusals.Add(1)
	call.Fail(kv.Errorf(kv.Overloaded, "node %d has more work queued than it has memory for", h.Self.ID))
}

func (h *Host) dispatch(call *kv.Call) {
	switch call.Op.Target() {
	case kv.ToRange:
		h.dispatchRange(call)
	case kv.ToSystem:
		h.dispatchSystem(call)
	case kv.ToNode:
		h.dispatchNode(call)
	}
}

func (h *Host) dispatchRange(call *kv.Call) {
	r := h.replicas.byID[call.Range]
	if r == nil || !call.RoutedBy(&r.State().Descriptor) {
		h.redirect(call)
		return
	}
	h.replicas.touch(r)
	switch {
	case call.Op.IsRead() && uint64(call.Revision) > h.known.Load():
		h.awaitRevision(call)
	case call.Flags&kv.AnyReplica != 0 && (call.Op == kv.OpGet && call.Revision == 0 || call.Branch != nil && call.Op.IsRead()) && r.SubmitToFollower(call):
	case !r.Serving():
		r.Hold(call)
	case call.Op.IsRead() || call.Op.IsWrite() || call.Op == kv.OpReadIndex:
		if err := h.checkRoom(r, call); err != nil {
			call.Fail(err)
		} else {
			r.Submit(call)
		}
	case call.Op == kv.OpAwait:
		h.await(r, call)
	case call.Op == kv.OpVouch:
		r.settling.vouch(h.env.Now, call)
	case call.Op == kv.OpSchema:
		h.takeSchema(r, call)
	case call.Op == kv.OpLocate:
		call.Answer(kv.Reply{Routes: []kv.Route{r.Route()}})
	case call.Op == kv.OpSplit || call.Op == kv.OpMerge || call.Op == kv.OpMove || call.Op == kv.OpLead:
		h.takeOrder(r, call)
	case call.Op == kv.OpCancel:
		h.cancel(r, call)
	case call.Op == kv.OpFreeze || call.Op == kv.OpThaw:
		h.obeyLeft(r, call)
	case call.Op == kv.OpChecksum:
		h.checksum(r, call)
	default:
		call.Fail(kv.Errorf(kv.Invalid, "unknown operation %d", call.Op))
	}
}

// redirect refuses a call, with all that this node knows of where it belongs.
func (h *Host) redirect(call *kv.Call) {
	h.Counters.Redirects.Add(1)
	reply := kv.Failure(kv.Errorf(kv.Redirect, "node %d does not lead range %d at epoch %d", h.Self.ID, call.Range, call.Epoch))
	if call.Op.Target() == kv.ToSystem || call.Range == kv.SystemRange {
		reply.Routes = append(reply.Routes, h.gossip.system)
	}
	named := h.replicas.byID[call.Range]
	if named != nil && named.HasData() {
		reply.Routes = append(reply.Routes, named.Route())
		if named.State().Descriptor.Epoch != call.Epoch {
			h.Counters.EpochMisses.Add(1)
		}
	}
	if owner, ok := h.replicas.bySpan.Find(call.Point()); ok && owner != named && !owner.retired {
		reply.Routes = append(reply.Routes, owner.Route())
	}
	call.Answer(reply)
}

func (h *Host) checksum(r *member, call *kv.Call) {
	r.Propose(eval.Command{Kind: eval.Checksum}, func(outcome *eval.Outcome) {
		if outcome == nil {
			h.env.Released = append(h.env.Released, call)
			return
		}
		call.Answer(kv.Reply{Number: int64(outcome.Entry.Index), Routes: []kv.Route{r.Route()}})
	})
}

func (h *Host) dispatchNode(call *kv.Call) {
	if call.Node != 0 && call.Node != h.Self.ID {
		call.Fail(kv.Errorf(kv.Unavailable, "this is node %d, not node %d", h.Self.ID, call.Node))
		return
	}
	switch call.Op {
	case kv.OpPing:
		call.Answer(kv.Reply{Number: int64(h.membership.catalog.Version)})
	case kv.OpTopology:
		call.Answer(kv.Reply{
			Value: kv.JSON(h.membership.newest), Routes: []kv.Route{h.gossip.system}, Revision: kv.Revision(h.known.Load()),
		})
	case kv.OpNow:
		h.awaitRevision(call)
	case kv.OpReplicas:
		call.Answer(kv.Reply{Value: kv.JSON(h.Replicas())})
	case kv.OpDigest:
		h.answerDigest(call)
	case kv.OpSamples:
		call.Answer(kv.Reply{Value: kv.JSON(h.samples())})
	case kv.OpActivity:
		now, _ := h.clusterTime()
		call.Answer(kv.Reply{Value: kv.JSON(h.activity.since(call.Revision, now))})
	case kv.OpFrozen:
		h.confirmFrozen(call)
	case kv.OpFeed:
		h.takeFeed(call)
	case kv.OpTry:
		h.try(call)
	default:
		call.Fail(kv.Errorf(kv.Invalid, "unknown operation %d", call.Op))
	}
}

// try dispatches a harmless request just as it is, which no router would send.
func (h *Host) try(call *kv.Call) {
	inner := &kv.Call{From: ownCaller(func(reply kv.Reply) { call.Answer(kv.Reply{Number: int64(reply.Code)}) })}
	d := kv.NewDecoder(call.Value)
	if d.Request(&inner.Request); d.Finish() != nil || inner.Op != kv.OpLocate {
		call.Fail(kv.Errorf(kv.Invalid, "only a request to locate a key can be tried"))
		return
	}
	h.dispatch(inner)
}

// ownCaller takes the answer to a call that the host made itself.
type ownCaller func(kv.Reply)

func (c ownCaller) Reply(reply kv.Reply) { c(reply) }

func (ownCaller) Backlogged() bool { return false }
