package host

import (
	"maps"
	"time"

	"github.com/rangekv/rangekv/internal/upkeep"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/replica/eval"
	"github.com/rangekv/rangekv/split"
)

// sweepEvery is how often the host looks over all the ranges that it leads.
// For an idle range that is a few comparisons.
const sweepEvery = time.Second

func (h *Host) sweep() {
	var changed []*member
	report := kv.Report{Node: h.Self.ID}
	for _, r := range h.replicas.list {
		if !r.Ready() {
			continue
		}
		h.collect(r)
		if split.TooLarge(r.State().Usage, h.env.Settings) {
			h.replicas.touch(r) // the setting may have changed
		}
		if current := (kv.RangeReport{ID: r.ID(), Term: r.Term(), Load: r.SampleLoad(), Held: h.held(r)}); current != r.reported {
			changed, report.Ranges = append(changed, r), append(report.Ranges, current)
		}
	}
	if len(changed) > 0 {
		h.askSystem(kv.Request{Op: kv.OpReport, Value: kv.JSON(report)}, func(kv.Reply) {
			for i, r := range changed {
				r.reported = report.Ranges[i]
			}
		})
	}
	if !h.registered() {
		h.askSystem(kv.Request{Op: kv.OpRegister, Value: kv.JSON(h.Self)}, nil)
	}
	h.saveMembership()
	maps.DeleteFunc(h.mail.asked, func(_ uint64, q question) bool { return h.env.Now-q.at > questionLife })
	maps.DeleteFunc(h.digests, func(_ kv.DigestID, d digest) bool { return h.env.Now-d.at > digestLife })
}

// collect proposes collections, one after another, while the range is due any.
func (h *Host) collect(r *member) {
	command, due := upkeep.Collection(r.State(), h.gossip.mark, h.env.Settings.History)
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
