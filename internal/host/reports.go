package host

import (
	"time"

	"github.com/rangekv/rangekv/kv"
)

// lastReport is what the system range's leader is known to have heard of a range.
// Only changes are reported, so a mistake in it would last while the range is idle.
type lastReport struct {
	heard  kv.RangeReport
	sentAt time.Duration
}

// send notes a report, which may be taken even if its answer is lost.
func (l *lastReport) send(at time.Duration) { *l = lastReport{sentAt: at} }

// confirm takes the answer to a report, unless a later one or a new leader has overtaken it.
func (l *lastReport) confirm(at time.Duration, report kv.RangeReport) {
	if at == l.sentAt {
		l.heard = report
	}
}

func (h *Host) reportOf(r *member) kv.RangeReport {
	state := r.State()
	report := kv.RangeReport{
		ID: r.ID(), Epoch: state.Descriptor.Epoch, Term: r.Term(), Bytes: state.Usage.Bytes,
		State: state.Change.State(), Move: state.PendingMove(), Held: h.held(r), Manual: state.Descriptor.Manual,
		Orphaned: state.Indexing.Orphaned,
	}
	if report.Load, report.Measured = r.Measure(); report.Load.Total() >= float64(h.env.Settings.RangeBusyRate) {
		report.Shape = r.Sample().Shape()
	}
	return report
}

// samples returns the sampled keys of the ranges that this node leads and that have load.
func (h *Host) samples() (all []kv.Sampled) {
	for _, r := range h.replicas.list {
		if r.Term() == 0 {
			continue
		}
		if sampled := (kv.Sampled{Range: r.ID(), Load: r.Status().Load}); sampled.Load.Work > 0 {
			for _, touch := range r.Sample() {
				sampled.Keys = append(sampled.Keys, kv.Key(touch.Key))
			}
			all = append(all, sampled)
		}
	}
	return all
}
