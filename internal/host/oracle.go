package host

import (
	"maps"
	"slices"

	"github.com/rangekv/rangekv/internal/oracle"
	"github.com/rangekv/rangekv/kv"
)

func (h *Host) clusterTime() (kv.Revision, bool) {
	return h.gossip.clock.Time(h.env.Now, len(h.gossip.system.Voters())/2+1)
}

func (h *Host) renewCeiling() {
	if now, ok := h.clusterTime(); ok {
		h.system.control.RenewCeiling(now)
	}
}

// revisions issues count revisions, if this node is the oracle and holds its lease.
func (h *Host) revisions(count uint64) (kv.Revision, bool) {
	now, ok := h.clusterTime()
	if !ok || !h.inControl() || !h.system.replica.Leased() {
		return 0, false
	}
	return h.system.control.Oracle.Issue(now, count)
}

// issue answers a call to the oracle, now or as soon as it can.
func (h *Host) issue(from kv.NodeID, call oracle.Call) {
	var ok bool
	if call.First, ok = h.revisions(call.Count); ok {
		h.post(from, call.Append([]byte{stampedKind}))
		return
	}
	if r := h.replicas.byID[kv.SystemRange]; r != nil && r.Term() != 0 {
		if h.system.owed == nil {
			h.system.owed = map[kv.NodeID]oracle.Call{}
		}
		h.system.owed[from] = call
	}
}

func (h *Host) issueOwed() {
	owed := h.system.owed
	h.system.owed = nil
	for _, node := range slices.Sorted(maps.Keys(owed)) {
		h.issue(node, owed[node])
	}
}

// renewMark moves collection's idea of the present along, on an idle cluster too.
func (h *Host) renewMark() {
	if issued, ok := h.revisions(1); ok {
		h.learnMark(h.system.control.Mark(h.env.Now, issued))
	}
}
