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

// maxCopies bounds the snapshots that a node sends at once, and those it receives.
const maxCopies = 4

// copies are the snapshots on their way out and in.
type copies struct {
	waiting  []replica.SnapshotNeed
	outgoing []*outgoing
	incoming []*incoming
}

// outgoing is a snapshot being sent, from one pinned view.
type outgoing struct {
	need   replica.SnapshotNeed
	sender transfer.Sender
	view   *rangestore.View
	dump   *rangestore.Dump
}

func (h *Host) wantCopy(need replica.SnapshotNeed) {
	h.copies.waiting = append(h.copies.waiting, need)
	h.startCopies()
}

func (h *Host) startCopies() {
	c := &h.copies
	for len(c.waiting) > 0 && len(c.outgoing) < maxCopies {
		need := c.waiting[0]
		if c.waiting = c.waiting[1:]; !h.stillNeeded(need) {
			h.endNeed(need, false)
			continue
		}
		out := &outgoing{need: need, sender: transfer.NewSender(h.mail.newID())}
		c.outgoing = append(c.outgoing, out)
		h.loadChunk(out, func() ([]byte, bool) {
			out.view = h.Store.Pin()
			offer := need.Offer
			offer.State, _ = eval.LoadState(out.view, need.Replica.ID())
			out.dump = out.view.Dump(offer.State.Descriptor.ID, offer.State.Descriptor.Span)
			return offer.Append(nil), false
		})
	}
}

func (h *Host) stillNeeded(need replica.SnapshotNeed) bool {
	return need.Replica.Term() == need.Offer.Term && h.env.Support.Peer(need.To.Node).Up(h.env.Now)
}

func (h *Host) endNeed(need replica.SnapshotNeed, ok bool) {
	need.Replica.SnapshotSent(need, ok)
	h.replicas.touch(h.replicas.byID[need.Replica.ID()])
}

func (h *Host) loadChunk(out *outgoing, load func() (data []byte, last bool)) {
	h.Driver.Run(BackgroundLane, func() func() {
		data, last := load()
		return func() {
			out.sender.Loaded(h.env.Now, data, last)
			h.stepOutgoing(out, transfer.Send)
		}
	})
}

func (h *Host) stepOutgoing(out *outgoing, step transfer.Step) {
	switch step {
	case transfer.Load:
		h.loadChunk(out, func() ([]byte, bool) { return out.dump.Next(transfer.ChunkBytes) })
	case transfer.Send:
		chunk := out.sender.Chunk()
		h.Counters.SnapshotBytes.Add(uint64(len(chunk.Data)))
		h.Driver.Send(out.need.To.Node, rpc.BulkChannel, func(b []byte) []byte { return chunk.Append(append(b, chunkKind)) })
	case transfer.Succeed, transfer.Fail:
		h.copies.outgoing = without(h.copies.outgoing, out)
		h.Driver.Run(BackgroundLane, func() func() {
			out.view.Close()
			return nil
		})
		h.endNeed(out.need, step == transfer.Succeed)
		h.startCopies()
	default:
	}
}

func (h *Host) takeChunkAck(ack transfer.Ack) {
	if i := slices.IndexFunc(h.copies.outgoing, func(o *outgoing) bool { return o.sender.Chunk().Copy == ack.Copy }); i >= 0 {
		out := h.copies.outgoing[i]
		h.stepOutgoing(out, out.sender.Acked(ack))
	}
}

func (h *Host) tickCopies() {
	for _, out := range slices.Clone(h.copies.outgoing) {
		if !out.sender.Loading() && !h.stillNeeded(out.need) {
			h.stepOutgoing(out, transfer.Fail)
		} else {
			h.stepOutgoing(out, out.sender.Tick(h.env.Now))
		}
	}
	for _, in := range slices.Clone(h.copies.incoming) {
		if !in.receiver.Storing() && (in.receiver.Abandoned(h.env.Now) || !h.env.Support.Peer(in.Sender).Up(h.env.Now)) {
			h.dropIncoming(in)
		}
	}
}

// incoming is a snapshot being received. Until it is installed or dropped, it
// reserves its span on this node.
type incoming struct {
	replica.Snapshot
	replica  *member
	span     kv.Span
	receiver transfer.Receiver
}

func (h *Host) takeChunk(from kv.NodeID, chunk *transfer.Chunk) {
	if !chunk.Intact() {
		return // it will be sent again
	}
	i := slices.IndexFunc(h.copies.incoming, func(in *incoming) bool {
		return in.Sender == from && in.receiver.Ack().Copy == chunk.Copy
	})
	if i < 0 {
		if chunk.Seq != 0 || !h.acceptOffer(from, chunk) {
			h.sendChunkAck(from, transfer.Ack{Copy: chunk.Copy, Refused: true})
		}
		return
	}
	switch in := h.copies.incoming[i]; in.receiver.Take(chunk) {
	case transfer.Acknowledge:
		h.sendChunkAck(from, in.receiver.Ack())
	case transfer.Store:
		h.storeChunk(in, chunk)
	default:
	}
}

func (h *Host) sendChunkAck(to kv.NodeID, ack transfer.Ack) {
	h.Driver.Send(to, rpc.DataChannel, func(b []byte) []byte { return ack.Append(append(b, chunkAckKind)) })
}

func (h *Host) acceptOffer(from kv.NodeID, chunk *transfer.Chunk) bool {
	offer, err := replica.DecodeOffer(chunk.Data)
	if err != nil || offer.To == 0 {
		return false
	}
	desc := &offer.State.Descriptor
	if _, seeded := h.member.catalog.Keyspace(kv.KeyspaceOf(desc.Span.Start)); !seeded {
		return false // its first replicas are yet to be made here
	}
	r := h.replicaFor(desc.ID, offer.To)
	h.replicas.touch(r)
	span := desc.Span
	if r.HasData() {
		span = kv.Span{Start: min(span.Start, r.span.Start), End: max(span.End, r.span.End)}
	}
	if !r.Wants(&offer) || !h.reserve(r, span) {
		return false
	}
	in := &incoming{
		Snapshot: replica.Snapshot{Offer: offer, Sender: from, Replaces: r.State().Applied.Index},
		replica:  r, span: span, receiver: transfer.NewReceiver(chunk),
	}
	h.copies.incoming = append(h.copies.incoming, in)
	h.Driver.Run(BackgroundLane, func() func() {
		in.Tables = h.Store.Stage(desc.ID, span, offer.State.Applied)
		return func() { h.stored(in) }
	})
	return true
}

// reserve reports whether no other replica, and no other snapshot, claims a key of span.
func (h *Host) reserve(r *member, span kv.Span) bool {
	for _, other := range h.replicas.bySpan.Overlapping(span) {
		if other != r {
			return false
		}
	}
	return len(h.copies.incoming) < maxCopies &&
		!slices.ContainsFunc(h.copies.incoming, func(in *incoming) bool { return in.span.Overlaps(span) })
}

func (h *Host) storeChunk(in *incoming, chunk *transfer.Chunk) {
	h.Driver.Run(BackgroundLane, func() func() {
		err := in.Tables.Add(chunk.Data)
		if err == nil && chunk.Last {
			err = in.Tables.Seal()
		}
		return func() {
			switch {
			case err != nil:
				h.Logger.Error("could not stage a snapshot", "range", in.replica.ID(), "error", err)
				h.dropIncoming(in)
			case !chunk.Last:
				h.stored(in)
			case !in.replica.Install(&in.Snapshot):
				h.dropIncoming(in)
			}
			h.replicas.touch(in.replica)
		}
	})
}

func (h *Host) stored(in *incoming) {
	in.receiver.Stored(h.env.Now)
	h.sendChunkAck(in.Sender, in.receiver.Ack())
}

func (h *Host) installed(snapshot *replica.Snapshot) {
	in := h.copies.incoming[slices.IndexFunc(h.copies.incoming, func(in *incoming) bool { return &in.Snapshot == snapshot })]
	h.copies.incoming = without(h.copies.incoming, in)
	h.Counters.Snapshots.Add(1)
	h.stored(in)
}

func (h *Host) dropIncoming(in *incoming) {
	h.copies.incoming = without(h.copies.incoming, in)
	h.sendChunkAck(in.Sender, transfer.Ack{Copy: in.receiver.Ack().Copy, Refused: true})
	h.Driver.Run(BackgroundLane, func() func() {
		in.Tables.Discard()
		return nil
	})
}

func without[T comparable](list []T, item T) []T {
	return slices.DeleteFunc(list, func(other T) bool { return other == item })
}
