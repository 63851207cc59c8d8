package host

import "github.com/rangekv/rangekv/replica/eval"

// workOff proposes one entry after another while a range has erased keys to
// sweep, or local indexes to bring up to date.
func (h *Host) workOff(r *member) {
	if !r.Ready() || !r.Serving() || r.Frozen() {
		return
	}
	if r.State().Erasures.Sweepable() {
		h.proposeOne(r, eval.Sweep, &r.sweeping)
	}
	if n := &r.State().Indexing; n.Purge != "" || n.Building(r.span) {
		h.proposeOne(r, eval.Reindex, &r.reindexing)
	}
}

// proposeOne proposes a command, unless the last of its kind is still queued.
func (h *Host) proposeOne(r *member, kind eval.Kind, queued *bool) {
	if !*queued {
		*queued = true
		r.Propose(eval.Command{Kind: kind}, func(*eval.Outcome) { *queued = false })
		h.replicas.touch(r)
	}
}
