package host

import (
	"slices"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rangestore"
	"github.com/rangekv/rangekv/replica/eval"
)

// Each sweep asks the directory about the replicas that look obsolete, up to
// auditSuspects of them, and about auditOthers more in turn.
const (
	auditSuspects = 256
	auditOthers   = 32
)

// removals are the replicas that are being deleted, and those that have been.
type removals struct {
	list []*removal
	// tombstones has, for each range, the highest replica ID that may never be
	// here again. Without it, a stale message would bring one back with no memory
	// of its votes.
	tombstones map[kv.RangeID]kv.ReplicaID
	// audited is how far round the replicas auditing has come.
	audited int
}

// removal deletes what a node has of a range, in one batch, along with a checkpoint.
type removal struct {
	id        kv.RangeID
	tombstone kv.ReplicaID
	// replica is nil if the data never became one. It must be quiet first.
	replica *member
	// span is the keys to delete, which it claims until then.
	span kv.Span
	// records and hardState say whether those go too. A newer replica of the
	// range, which is empty, may own the hard state already.
	records, hardState bool
	started            bool
}

func (rs *removals) add(r *removal) {
	rs.tombstones[r.id] = max(rs.tombstones[r.id], r.tombstone)
	rs.list = append(rs.list, r)
}

func (rs *removals) pending(id kv.RangeID) bool {
	return slices.ContainsFunc(rs.list, func(r *removal) bool { return r.id == id })
}

// due returns the removals that can be written now.
func (rs *removals) due() (due []*removal) {
	for _, r := range rs.list {
		if r.started || r.replica != nil && !r.replica.Quiet() {
			continue
		}
		if r.replica != nil {
			r.span, r.records = r.replica.span, r.replica.HasData()
		}
		r.started, r.tombstone, due = true, rs.tombstones[r.id], append(due, r)
	}
	return due
}

func (r *removal) write(batch *rangestore.Batch) {
	if !r.span.Empty() {
		batch.ClearSpan(r.span)
	}
	if r.records {
		batch.ClearRecords(r.id)
	}
	if r.hardState {
		batch.DeleteHardState(r.id)
	}
	if r.tombstone != 0 {
		batch.SetTombstone(r.id, r.tombstone)
	}
	batch.Commit(true)
}

func (h *Host) removed(done []*removal) {
	for _, r := range done {
		if h.removals.list = without(h.removals.list, r); r.replica != nil {
			h.replicas.unfile(r.replica)
			delete(h.replicas.retired, r.replica.Replica)
		}
	}
}

// remove deletes a replica that its range no longer counts on.
func (h *Host) remove(r *member, why string) {
	if h.awaited(r) {
		return // the audit comes back to it
	}
	h.Logger.Debug("deleting a replica", "range", r.ID(), "reason", why)
	h.replicas.retire(r)
	h.removals.add(&removal{id: r.ID(), tombstone: r.Self(), replica: r, hardState: true})
}

// awaited reports whether a replica is frozen for a merge that its left
// neighbour here may yet apply, and so take its keys from.
func (h *Host) awaited(right *member) bool {
	left, ok := h.replicas.bySpan.Find(kv.Point{Key: right.span.Start, Below: true})
	return ok && right.HasData() && left.State().Awaits(&right.State().Range)
}

// absorb deletes the replica, but not the keys, of a range that a merge has taken in.
func (h *Host) absorb(id kv.RangeID) {
	r := h.replicas.byID[id]
	h.replicas.retire(r)
	h.replicas.unfile(r)
	r.absorbed = true
	h.removals.add(&removal{id: id, tombstone: rangestore.MergedAway, replica: r, hardState: true})
}

// refile follows a replica's new state, in which it may no longer be a member.
func (h *Host) refile(r *member) {
	if !r.absorbed {
		h.replicas.refile(r)
	}
	if !r.retired && r.State().Descriptor.NodeOf(r.Self()) == 0 {
		h.remove(r, "it has moved")
	}
}

// obsolete reports whether a stored state is of a replica that must not run.
// Present is the ID that the node's hard state for the range has, or zero.
func (h *Host) obsolete(state *eval.State, present kv.ReplicaID) bool {
	self, member := state.Descriptor.ReplicaOn(h.Self.ID)
	return !member || self.ID < present || self.ID <= h.removals.tombstones[state.Descriptor.ID]
}

// discard deletes an obsolete state, and keeps the vote of a newer replica.
func (h *Host) discard(state *eval.State, present kv.ReplicaID) {
	desc := &state.Descriptor
	r := &removal{id: desc.ID, span: desc.Span, records: true, tombstone: desc.LastReplica}
	if self, member := desc.ReplicaOn(h.Self.ID); member {
		r.tombstone = self.ID
	}
	if h.removals.tombstones[desc.ID] == rangestore.MergedAway {
		r.span = kv.Span{}
	}
	r.hardState = present != 0 && present <= max(r.tombstone, h.removals.tombstones[desc.ID])
	h.removals.add(r)
}

// audit asks the directory which replicas are obsolete. A replica that was away
// when it was moved or merged hears of that in no other way.
func (h *Host) audit(swept []*member) {
	var holdings []kv.Holding
	add := func(r *member) {
		desc := &r.State().Descriptor
		holdings = append(holdings, kv.Holding{Range: r.ID(), Replica: r.Self(), Start: kv.Key(desc.Span.Start), Epoch: desc.Epoch})
	}
	for _, r := range swept {
		if (r.Route().Leader == 0 || r.Frozen()) && len(holdings) < auditSuspects {
			add(r)
		}
	}
	for i := range min(auditOthers, len(h.replicas.list)) {
		add(h.replicas.list[(h.removals.audited+i)%len(h.replicas.list)])
	}
	if h.removals.audited += auditOthers; len(holdings) == 0 {
		return
	}
	h.askSystem(kv.Request{Op: kv.OpAudit, Value: kv.JSON(holdings)}, func(reply kv.Reply) {
		obsolete, _ := kv.ParseJSON[[]kv.Holding](reply.Value) // none, if it is malformed
		for _, holding := range obsolete {
			if r := h.replicas.byID[holding.Range]; r != nil && r.Self() == holding.Replica {
				h.remove(r, "the directory no longer lists it")
			}
		}
	})
}
