package host

import (
	"slices"
	"time"

	"github.com/rangekv/rangekv/change"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/replica/eval"
	"github.com/rangekv/rangekv/rpc"
)

const (
	// shadowLife is how long a shadow lasts unfed. Its split has then been rolled
	// back, or has gone on without it.
	shadowLife = 5 * time.Second
	// feedBytes bounds the catch-up records in one feed.
	feedBytes = 1 << 20
)

// shadow is the child of a split that is being placed on this node. It claims its span.
type shadow struct {
	eval.Shadow
	fedAt     time.Duration
	replaying bool
}

// feedChild sends the new node the catch-up records after its frontier. If
// that is unknown, it sends none, and so learns it.
func (h *Host) feedChild(r *member, c *changing, token uint64) {
	id, plan, from := r.ID(), r.State().Change.Plan, c.driver.Frontier()
	send := func(records [][]byte, through *uint64) {
		request := kv.Request{Op: kv.OpFeed, Range: plan.ID}
		for _, record := range records {
			request.Value = kv.AppendBytes(request.Value, record)
		}
		c.copied += int64(len(request.Value))
		h.Counters.SnapshotBytes.Add(uint64(len(request.Value)))
		message := h.question(request, func(reply kv.Reply) {
			c.driver.Fed(token, change.Frontier{Status: change.Status(reply.Number), Index: uint64(reply.Revision)}, through)
			h.replicas.touch(r)
		})
		h.Driver.Send(plan.Move.To, rpc.BulkChannel, func(b []byte) []byte { return append(b, message...) })
	}
	if from.Status != change.Following {
		send(nil, nil)
		return
	}
	h.Driver.Run(BackgroundLane, func() func() {
		view := h.Store.Checkpointed()
		defer view.Close()
		state, _ := eval.LoadState(view, id)
		records := eval.CatchUpRecords(view, id, from.Index, feedBytes)
		return func() { send(records, &state.Change.LastCaught) }
	})
}

func (h *Host) addShadow(stored eval.Shadow) {
	h.shadows = append(h.shadows, &shadow{Shadow: stored, fedAt: h.env.Now})
}

func (h *Host) shadowOf(child kv.RangeID) *shadow {
	if i := slices.IndexFunc(h.shadows, func(s *shadow) bool { return s.Child == child }); i >= 0 {
		return h.shadows[i]
	}
	return nil
}

// hasBorne reports whether a range has, or has had, a replica with data here.
func (h *Host) hasBorne(id kv.RangeID) bool {
	r := h.replicas.byID[id]
	return r != nil && r.HasData() || h.removals.tombstones[id] != 0
}

func (h *Host) takeFeed(call *kv.Call) {
	answer := func(status change.Status, index uint64) {
		call.Answer(kv.Reply{Number: int64(status), Revision: kv.Revision(index)})
	}
	var records [][]byte
	for d := kv.NewDecoder(call.Value); d.More(); {
		records = append(records, d.Bytes())
	}
	s := h.shadowOf(call.Range)
	switch {
	case s == nil && h.hasBorne(call.Range):
		answer(change.Complete, 0)
	case s == nil:
		answer(change.Absent, 0)
	case s.replaying:
		call.Fail(kv.Errorf(kv.Unavailable, "node %d is still replaying", h.Self.ID))
	default:
		s.replaying = true
		next := s.Shadow
		h.Driver.Run(BackgroundLane, func() func() {
			batch := h.Store.NewBatch()
			child := next.Replay(batch, records)
			batch.Commit(child != nil)
			return func() {
				if s.Shadow, s.fedAt, s.replaying = next, h.env.Now, false; child == nil {
					answer(change.Following, s.Frontier)
					return
				}
				h.shadows = without(h.shadows, s)
				h.bear(*child, false)
				answer(change.Complete, 0)
			}
		})
	}
}

func (h *Host) tickShadows() {
	h.shadows = slices.DeleteFunc(h.shadows, func(s *shadow) bool {
		starved := !s.replaying && h.env.Now-s.fedAt > shadowLife
		if starved {
			h.removals.add(&removal{id: s.Child, span: s.Span, records: true})
		}
		return starved
	})
}
