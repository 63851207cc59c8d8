package admin

import (
	"testing"

	"github.com/rangekv/rangekv/kv"
)

func TestSummariseBelievesTheNewestLeaderOrElseTheMostApplied(t *testing.T) {
	type reports = map[kv.NodeID]kv.ReplicaStatus
	listed := descriptor(2, 1, "", "")
	report := func(leading bool, leader kv.NodeID, term, applied uint64) kv.ReplicaStatus {
		route := kv.Route{Descriptor: descriptor(2, 2, "", "m"), Leader: leader, Term: term}
		return kv.ReplicaStatus{Route: route, Leading: leading, Applied: applied}
	}
	for _, test := range []struct {
		name    string
		reports reports
		leader  kv.NodeID
		applied uint64
	}{
		{"a follower ahead of its leader", reports{1: report(true, 1, 5, 10), 2: report(false, 1, 5, 11)}, 1, 10},
		{"a deposed leader", reports{1: report(true, 1, 5, 12), 2: report(true, 2, 6, 11)}, 2, 11},
		{"a leader that did not answer", reports{2: report(false, 1, 5, 9), 3: report(false, 1, 5, 8)}, 0, 9},
		{"no answer", nil, 0, 0},
	} {
		got := summarise(listed, test.reports)
		if got.Leader != test.leader || got.Applied != test.applied || got.Span != listed.Span {
			t.Errorf("%s: got %v, led by %d, at %d", test.name, got.Descriptor, got.Leader, got.Applied)
		}
	}
}
