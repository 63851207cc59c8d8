package host

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/rangekv/rangekv/internal/upkeep"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/replica/eval"
)

const (
	// sweepEvery is how often the host looks over its ranges.
	sweepEvery = time.Second
	// sweptAtRest is how many of those that seem idle it looks at each time.
	sweptAtRest = 500
)

func (h *Host) sweep() {
	var changed []*member
	var busy []loaded
	report := kv.Report{Node: h.Self.ID, At: h.env.Now}
	due := h.replicas.due()
	for _, r := range due {
		if h.dropped(r) {
			h.remove(r, "its keyspace has been dropped")
			continue
		}
		if !r.HasData() {
			r.DoubtLeader() // nothing else would tell it that its range has been merged away or dropped
		}
		if r.restless = r.Route().Leader == 0 || r.Frozen(); !r.Ready() {
			continue
		}
		h.collect(r)
		h.settle(r)
		if h.tooLarge(r) {
			h.replicas.touch(r) // the setting may have changed
		}
		current := h.reportOf(r)
		if r.Spreading() || current != r.reported.heard {
			r.reported.send(report.At)
			changed, report.Ranges, r.restless = append(changed, r), append(report.Ranges, current), true
		}
		r.restless = r.restless || current.Load.Work > 0 || r.State().Pending != eval.PendingAges{}
		if current.Load.Work > 0 && r.ID() != kv.SystemRange {
			busy = append(busy, loaded{id: r.ID(), load: current.Load, sample: r.Sample})
		}
	}
	h.noteActivity(busy)
	if len(changed) > 0 {
		h.askSystem(kv.Request{Op: kv.OpReport, Value: kv.JSON(report)}, func(reply kv.Reply) {
			hot, _ := kv.ParseJSON[[]kv.RangeID](reply.Value) // none, if it is malformed
			for i, r := range changed {
				if r.reported.confirm(report.At, report.Ranges[i]); r.Term() != 0 && slices.Contains(hot, r.ID()) {
					r.SpreadReads()
				}
			}
		})
	}
	h.audit(slices.DeleteFunc(due, func(r *member) bool { return r.retired }))
	if !h.registered() {
		h.askSystem(kv.Request{Op: kv.OpRegister, Value: kv.JSON(h.Self)}, nil)
	}
	h.askToDepart()
	h.saveMembership()
	maps.DeleteFunc(h.mail.asked, func(_ uint64, q question) bool { return h.env.Now-q.at > questionLife })
	maps.DeleteFunc(h.digests, func(_ kv.DigestID, d digest) bool { return h.env.Now-d.at > digestLife })
}

// dropped reports whether a replica's keyspace is gone. A node takes data only of those that it knows.
func (h *Host) dropped(r *member) bool {
	return r.HasData() && h.membership.catalog.Keyspace(kv.KeyspaceOf(r.State().Descriptor.Span.Start)) == nil
}

// history returns how long a range keeps old versions. Stripes and entries are read along with their keyspace.
func (h *Host) history(r *member) time.Duration {
	keyspace := h.membership.catalog.Keyspace(kv.KeyspaceOf(r.State().Descriptor.Span.Start))
	if keyspace != nil && keyspace.Parent != 0 {
		keyspace = h.membership.catalog.Keyspace(keyspace.Parent)
	}
	if keyspace == nil {
		return h.env.Settings.History
	}
	return cmp.Or(keyspace.History, h.env.Settings.History)
}

// collect proposes collections, one after another, while the range is due any.
func (h *Host) collect(r *member) {
	command, due := upkeep.Collection(r.State(), h.gossip.mark, h.history(r))
	if !due || r.collecting || !r.Serving() {
		return
	}
	r.collecting = true
	r.Propose(command, func(*eval.Outcome) {
		r.collecting = false
		h.collect(r)
	})
	h.replicas.touch(r)
}
