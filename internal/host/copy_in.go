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

// incoming is a snapshot being received. Until it is installed or dropped, it
// claims its span on this node.
type incoming struct {
	replica.Snapshot
	// id is the range that it is of. Replica is nil if that is a split's child.
	id       kv.RangeID
	replica  *member
	span     kv.Span
	receiver transfer.Receiver
	// throttled is set while the sender has yet to be told to go on.
	throttled bool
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
		h.copies.spend(&in.Offer, chunk)
		h.storeChunk(in, chunk)
	default:
	}
}

func (h *Host) sendChunkAck(to kv.NodeID, ack transfer.Ack) {
	h.Driver.Send(to, rpc.DataChannel, func(b []byte) []byte { return ack.Append(append(b, chunkAckKind)) })
}

func (h *Host) acceptOffer(from kv.NodeID, chunk *transfer.Chunk) bool {
	offer, err := replica.DecodeOffer(chunk.Data)
	if err != nil || h.mayBeRemoved() {
		return false
	}
	if h.membership.catalog.Keyspace(kv.KeyspaceOf(offer.State.Descriptor.Span.Start)) == nil {
		return false // its first replicas are yet to be made here
	}
	in := &incoming{Offer: offer, Sender: from, receiver: transfer.NewReceiver(chunk)}
	if !h.aim(in) {
		return false
	}
	for _, old := range slices.Clone(h.copies.incoming) {
		if old.id == in.id && !old.receiver.Storing() && (old.Term < in.Term || old.Sender == from && old.receiver.Ack().Copy < chunk.Copy) {
			h.dropIncoming(old) // its sender has given it up
		}
	}
	if len(h.copies.incoming) >= maxCopies || h.claimed(in) || !h.hasRoomFor(in) {
		return false
	}
	h.copies.incoming = append(h.copies.incoming, in)
	h.Driver.Run(BackgroundLane, func() func() {
		in.stage(h.Store)
		return func() { h.stored(in) }
	})
	return true
}

// hasRoomFor is stricter with a replica that is new than with one that a quorum counts on.
func (h *Host) hasRoomFor(in *incoming) bool {
	if in.replica != nil && in.State.Descriptor.VotesOn(h.Self.ID) {
		return !h.ownDisk().Full()
	}
	return h.ownDisk().Fits(0)
}

// aim works out what a snapshot would replace, and reports whether it is wanted.
func (h *Host) aim(in *incoming) bool {
	state := &in.State
	if in.To == 0 {
		child := eval.ShadowOf(state)
		in.id, in.span = child.Child, child.Span
		return state.Placing() && !h.hasBorne(in.id)
	}
	in.id, in.span = state.Descriptor.ID, state.Descriptor.Span
	r := h.replicaFor(in.id, in.To)
	if h.replicas.touch(r); r == nil || !r.Wants(&in.Offer) {
		return false
	}
	in.replica, in.Replaces = r, r.State().Applied.Index
	// A snapshot from after a merge that this replica awaits takes the frozen neighbour's place.
	if right, ok := h.replicas.bySpan.Find(kv.Point{Key: r.span.End}); ok && r.HasData() && in.span.Overlaps(right.span) && h.awaited(right) {
		in.Absorbs, in.span.End = right.ID(), max(in.span.End, right.span.End)
	}
	in.span.End = max(in.span.End, r.span.End)
	return true
}

// claimed reports whether anything else on the node has a key that a snapshot would replace.
func (h *Host) claimed(in *incoming) bool {
	for _, other := range h.replicas.bySpan.Overlapping(in.span) {
		if other != in.replica && other.ID() != in.Absorbs {
			return true
		}
	}
	return slices.ContainsFunc(h.copies.incoming, func(o *incoming) bool { return o.span.Overlaps(in.span) }) ||
		slices.ContainsFunc(h.shadows, func(s *shadow) bool { return s.Span.Overlaps(in.span) }) ||
		slices.ContainsFunc(h.removals.list, func(r *removal) bool { return r.span.Overlaps(in.span) })
}

func (in *incoming) stage(store *rangestore.Store) {
	in.Tables = store.Stage(in.id, in.span)
	if in.replica == nil {
		in.Tables.SetShadow(in.id, eval.ShadowOf(&in.State).Append(nil))
		return
	}
	if in.Tables.SetTruncated(in.id, in.State.Applied); in.Absorbs != 0 {
		in.Tables.SetTombstone(in.Absorbs, rangestore.MergedAway)
	}
}

func (h *Host) storeChunk(in *incoming, chunk *transfer.Chunk) {
	h.Driver.Run(BackgroundLane, func() func() {
		err := in.Tables.Add(chunk.Data)
		if err == nil && chunk.Last {
			err = in.Tables.Seal()
		}
		if err == nil && chunk.Last && in.replica == nil {
			in.Tables.Ingest()
		}
		return func() {
			switch {
			case err != nil:
				h.Logger.Error("could not stage a snapshot", "range", in.id, "error", err)
				h.dropIncoming(in)
			case !chunk.Last:
				h.stored(in)
			case in.replica == nil:
				h.addShadow(eval.ShadowOf(&in.State))
				h.installed(&in.Snapshot)
			case in.replica.retired || !in.replica.Install(&in.Snapshot):
				h.dropIncoming(in)
			}
			h.replicas.touch(in.replica)
		}
	})
}

// stored asks for the next chunk, once the throttle allows it.
func (h *Host) stored(in *incoming) {
	if in.throttled = !h.copies.throttle.Open(); !in.throttled {
		in.receiver.Stored(h.env.Now)
		h.sendChunkAck(in.Sender, in.receiver.Ack())
	}
}

func (h *Host) installed(snapshot *replica.Snapshot) {
	in := h.copies.incoming[slices.IndexFunc(h.copies.incoming, func(in *incoming) bool { return &in.Snapshot == snapshot })]
	h.copies.incoming = without(h.copies.incoming, in)
	h.Counters.Snapshots.Add(1)
	in.receiver.Stored(h.env.Now)
	h.sendChunkAck(in.Sender, in.receiver.Ack())
}

func (h *Host) dropIncoming(in *incoming) {
	h.copies.incoming = without(h.copies.incoming, in)
	h.sendChunkAck(in.Sender, transfer.Ack{Copy: in.receiver.Ack().Copy, Refused: true})
	h.Driver.Run(BackgroundLane, func() func() {
		in.Tables.Discard()
		return nil
	})
}

func (h *Host) tickIncoming() {
	for _, in := range slices.Clone(h.copies.incoming) {
		switch {
		case in.throttled:
			h.stored(in)
		case in.receiver.Abandoned(h.env.Now), !in.receiver.Storing() && in.replica != nil && in.replica.retired:
			h.dropIncoming(in)
		}
	}
}
