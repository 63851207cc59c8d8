package admin

import (
	"slices"
	"strings"
	"testing"

	"github.com/rangekv/rangekv/kv"
)

func descriptor(id kv.RangeID, epoch kv.Epoch, start, end string) kv.Descriptor {
	return kv.Descriptor{
		ID: id, Epoch: epoch, Span: kv.DefaultKeyspace.Span(start, end),
		Replicas: []kv.Replica{{ID: 1, Node: 1}, {ID: 2, Node: 2}, {ID: 3, Node: 3}},
	}
}

func status(desc kv.Descriptor) kv.ReplicaStatus {
	return kv.ReplicaStatus{Descriptor: desc}
}

// soundSurvey has three nodes in three zones, and three ranges.
func soundSurvey() Survey {
	var s Survey
	s.Catalog.Settings = kv.DefaultSettings()
	s.Catalog.Settings.Survive = "zone"
	s.Catalog.Keyspaces = []kv.Keyspace{{ID: kv.DefaultKeyspace, Name: "default"}}
	for i, locality := range []kv.Locality{"zone=a", "zone=b", "zone=c"} {
		node := kv.Node{ID: kv.NodeID(i + 1), Locality: locality}
		s.Catalog.Nodes, s.Nodes = append(s.Catalog.Nodes, node), append(s.Nodes, Node{Node: node, State: kv.Live})
	}
	for _, desc := range []kv.Descriptor{descriptor(2, 2, "", "g"), descriptor(3, 3, "g", "n"), descriptor(4, 3, "n", "")} {
		st := status(desc)
		s.Ranges = append(s.Ranges, Range{ReplicaStatus: st, Reports: map[kv.NodeID]kv.ReplicaStatus{1: st, 2: st, 3: st}})
	}
	return s
}

func TestChecksOfASurvey(t *testing.T) {
	tiling, claims, placement := Survey.gapsAndOverlaps, Survey.rivalClaims, Survey.unmetPlacement
	for _, test := range []struct {
		name  string
		check func(Survey) []string
		spoil func(*Survey)
		// want is part of a fault, or empty if there is to be none.
		want string
	}{
		{"a gap at the start", tiling, func(s *Survey) { s.Ranges = s.Ranges[1:] }, `should start at ""`},
		{"a gap in the middle", tiling, func(s *Survey) { s.Ranges = slices.Delete(s.Ranges, 1, 2) }, `should start at "g"`},
		{"a gap at the end", tiling, func(s *Survey) { s.Ranges = s.Ranges[:2] }, `no range from "n" on`},
		{"an overlap", tiling, func(s *Survey) { s.Ranges[0].Descriptor = descriptor(2, 2, "", "h") }, `should start at "h"`},
		{"a keyspace with no range", tiling, func(s *Survey) {
			s.Catalog.Keyspaces = append(s.Catalog.Keyspaces, kv.Keyspace{ID: 2, Name: "orders"})
		}, "keyspace orders has no range"},

		{"a replica that claims a neighbour's keys", claims,
			func(s *Survey) { s.Ranges[1].Reports[2] = status(descriptor(3, 3, "g", "p")) }, "claim the same keys"},
		{"two ranges with one span", claims,
			func(s *Survey) { s.Ranges[2].Reports[3] = status(descriptor(9, 3, "n", "")) }, "r9"},
		{"a replica that has yet to split", claims,
			func(s *Survey) { s.Ranges[1].Reports[2] = status(descriptor(3, 2, "g", "")) }, ""},

		{"too few replicas", placement, func(s *Survey) { s.Ranges[0].Replicas = s.Ranges[0].Replicas[:2] }, "range 2 has 2 replicas of 3"},
		{"a dead node", placement, func(s *Survey) { s.Nodes[2].State = kv.Dead }, "node 3, which is dead"},
		{"a quorum in one zone", placement, func(s *Survey) { s.Catalog.Nodes[1].Locality = "zone=a" }, "lose its quorum with zone=a"},
	} {
		t.Run(test.name, func(t *testing.T) {
			s := soundSurvey()
			if faults := test.check(s); len(faults) > 0 {
				t.Fatalf("a sound survey has the faults %q", faults)
			}
			test.spoil(&s)
			faults := strings.Join(test.check(s), "\n")
			if !strings.Contains(faults, test.want) || test.want == "" && faults != "" {
				t.Errorf("the faults are %q, want %q", faults, test.want)
			}
		})
	}
}
