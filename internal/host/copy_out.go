package host

import (
	"slices"

	"github.com/rangekv/rangekv/internal/transfer"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rangestore"
	"github.com/rangekv/rangekv/replica"
	"github.com/rangekv/rangekv/replica/eval"
	"github.com/rangekv/rangekv/rpc"
)

// outgoing is a snapshot to send, from one pinned view.
type outgoing struct {
	from *member
	to   kv.NodeID
	// offer lacks its State until the view is pinned.
	offer replica.Offer
	// wanted reports whether it is still of use, and done is told how it ended.
	wanted func() bool
	done   func(ok bool)

	sender transfer.Sender
	view   *rangestore.View
	dump   *rangestore.Dump
	// throttled is set while its next chunk waits to be read.
	throttled bool
	sent      int64
}

// sendReplica sends a follower the snapshot that its leader asks for.
func (h *Host) sendReplica(need replica.SnapshotNeed) {
	r := h.replicas.of(need.Replica)
	if r == nil {
		return
	}
	h.queueCopy(&outgoing{
		from: r, to: need.To.Node, offer: need.Offer,
		wanted: func() bool { return r.Term() == need.Offer.Term && r.State().Descriptor.NodeOf(need.To.ID) != 0 },
		done:   func(ok bool) { r.SnapshotSent(need, ok) },
	})
}

// sendChild sends the new node of a placed split the child's span, and no more.
func (h *Host) sendChild(r *member, c *changing, token uint64) {
	h.queueCopy(&outgoing{
		from: r, to: r.State().Change.Move.To, offer: replica.Offer{Term: c.term},
		wanted: func() bool { return r.Term() == c.term && c.driver.Token == token },
		done:   func(ok bool) { c.driver.CopiedChild(token, ok) },
	})
}

func (h *Host) queueCopy(out *outgoing) {
	out.offer.Relief = out.from.State().Change.Move == kv.Move{From: h.Self.ID, To: out.to} &&
		out.from.Status().Load.Total() >= float64(h.env.Settings.RangeBusyRate)
	h.copies.waiting = append(h.copies.waiting, out)
	h.startCopies()
}

func (h *Host) startCopies() {
	c, running := &h.copies, 0
	up := func(out *outgoing) bool { return h.env.Support.Peer(out.to).Up(h.env.Now) }
	for _, out := range c.outgoing {
		if up(out) {
			running++
		}
	}
	c.waiting = slices.DeleteFunc(c.waiting, func(out *outgoing) bool {
		switch {
		case !out.wanted():
			h.endCopy(out, false)
		case running >= maxCopies || !up(out):
			return false
		default:
			running++
			out.sender, c.outgoing = transfer.NewSender(h.mail.newID()), append(c.outgoing, out)
			h.loadChunk(out, h.pin)
		}
		return true
	})
}

// pin returns the offer, or nothing if the store no longer has what was wanted.
func (h *Host) pin(out *outgoing) (offer []byte, last bool) {
	out.view = h.Store.Pin()
	state, ok := eval.LoadState(out.view, out.from.ID())
	switch out.offer.State = state; {
	case ok && out.offer.To != 0:
		out.dump = out.view.Dump(state.Descriptor.ID, state.Descriptor.Span)
	case ok && state.Placing():
		child := eval.ShadowOf(&state)
		out.dump = out.view.DumpSpan(child.Span)
	default:
		return nil, false
	}
	return out.offer.Append(nil), false
}

func (h *Host) endCopy(out *outgoing, ok bool) {
	out.done(ok)
	h.replicas.touch(out.from)
}

func (h *Host) loadChunk(out *outgoing, load func(*outgoing) (data []byte, last bool)) {
	h.Driver.Run(BackgroundLane, func() func() {
		data, last := load(out)
		return func() {
			if out.sender.Loaded(h.env.Now, data, last); out.dump == nil {
				h.stepOutgoing(out, transfer.Fail)
				return
			}
			h.stepOutgoing(out, transfer.Send)
		}
	})
}

func (h *Host) stepOutgoing(out *outgoing, step transfer.Step) {
	c := &h.copies
	switch step {
	case transfer.Load:
		if out.throttled = !c.throttle.Open(); !out.throttled {
			bytes := c.throttle.ChunkBytes()
			h.loadChunk(out, func(out *outgoing) ([]byte, bool) { return out.dump.Next(bytes) })
		}
	case transfer.Send:
		chunk := out.sender.Chunk()
		c.spend(&out.offer, chunk)
		h.Counters.SnapshotBytes.Add(uint64(len(chunk.Data)))
		h.Driver.Send(out.to, rpc.BulkChannel, func(b []byte) []byte { return chunk.Append(append(b, chunkKind)) })
	case transfer.Succeed, transfer.Fail:
		c.outgoing = without(c.outgoing, out)
		h.Driver.Run(BackgroundLane, func() func() {
			out.view.Close()
			return nil
		})
		h.endCopy(out, step == transfer.Succeed)
		h.startCopies()
	default:
	}
}

func (h *Host) takeChunkAck(ack transfer.Ack) {
	i := slices.IndexFunc(h.copies.outgoing, func(o *outgoing) bool { return o.sender.Chunk().Copy == ack.Copy })
	if i < 0 {
		return
	}
	out := h.copies.outgoing[i]
	bytes := int64(len(out.sender.Chunk().Data))
	step := out.sender.Acked(ack)
	if step == transfer.Load || step == transfer.Succeed {
		out.sent += bytes
		if c := h.changes[out.from.ID()]; c != nil && out.from.State().Change.Move.To == out.to {
			c.copied += bytes
		}
	}
	h.stepOutgoing(out, step)
}
