package admin

import (
	"slices"

	"github.com/rangekv/rangekv/kv"
)

// The healths of a cluster.
const (
	Healthy     = "healthy"
	Degraded    = "degraded"
	Unavailable = "unavailable"
)

// Status sums up a survey. Keyspaces, keys, bytes and load are those of
// users' data; the counts of ranges include the system range.
type Status struct {
	Cluster         string       `json:"cluster"`
	Health          string       `json:"health"`
	Nodes           int          `json:"nodes"`
	LiveNodes       int          `json:"live_nodes"`
	Ranges          int          `json:"ranges"`
	Leaderless      int          `json:"leaderless_ranges"`
	UnderReplicated int          `json:"under_replicated_ranges"`
	Replicas        int64        `json:"replicas"`
	Survive         kv.Level     `json:"survive"`
	Keyspaces       int          `json:"keyspaces"`
	Keys            int64        `json:"keys"`
	Bytes           int64        `json:"bytes"`
	Reads           float64      `json:"reads_per_second"`
	Writes          float64      `json:"writes_per_second"`
	UnmetCount      int          `json:"unmet_ranges"`
	Unmet           []kv.Unmet   `json:"unmet"`
	Changes         []ChangeView `json:"changes"`
	Paused          bool         `json:"paused"`
	// Protocol is the one that the cluster runs, and NodesAhead counts the nodes that speak a later one too.
	Protocol    kv.Protocol `json:"protocol"`
	NodesAhead  int         `json:"nodes_ahead"`
	UpgradeHeld bool        `json:"upgrade_held"`
	Restoring   []string    `json:"restoring,omitempty"`

	// Notable nodes are leaving, or are not live.
	Notable []Node `json:"-"`
}

// Status sums the survey up.
func (s Survey) Status() Status {
	v := Status{
		Cluster: s.Catalog.Cluster, Nodes: len(s.Nodes), Ranges: len(s.Ranges),
		Replicas: s.Catalog.Settings.Replicas, Survive: s.Catalog.Settings.Survive,
		UnmetCount: s.UnmetCount, Unmet: append([]kv.Unmet{}, s.Unmet...),
		Protocol: s.Catalog.Protocol, UpgradeHeld: s.Catalog.Settings.UpgradeHeld,
		Changes: []ChangeView{}, Paused: s.Catalog.Settings.RebalancePaused, Restoring: s.Catalog.Restoring(),
	}
	for _, node := range s.Nodes {
		if node.State == kv.Live {
			v.LiveNodes++
		}
		if node.Speaks.Newest > v.Protocol {
			v.NodesAhead++
		}
		if node.State != kv.Live || node.Standing != kv.Member {
			v.Notable = append(v.Notable, node)
		}
	}
	keyspaces := map[string]bool{}
	for _, r := range s.Ranges {
		if r.Leader == 0 {
			v.Leaderless++
		}
		if r.State != kv.Active {
			v.Changes = append(v.Changes, ViewChange(r.ReplicaStatus))
		}
		if r.ShortOf(v.Replicas) {
			v.UnderReplicated++
		}
		if r.ID != kv.SystemRange {
			if v.Bytes += r.Bytes; !s.Catalog.Keyspace(kv.KeyspaceOf(r.Span.Start)).Hidden() {
				keyspaces[r.Keyspace], v.Keys = true, v.Keys+r.Keys
			}
			v.Reads, v.Writes = v.Reads+r.Load.Reads, v.Writes+r.Load.Writes
		}
	}
	v.Keyspaces = len(keyspaces)
	switch {
	case v.Leaderless > 0:
		v.Health = Unavailable
	case v.UnderReplicated > 0 || v.UnmetCount > 0 || v.LiveNodes < v.Nodes:
		v.Health = Degraded
	default:
		v.Health = Healthy
	}
	return v
}

// ShortOf reports whether the range has fewer voters than it should, or one that did not answer.
func (r Range) ShortOf(replicas int64) bool {
	return int64(len(r.Voters())) < replicas || len(r.Silent()) > 0
}

// Silent returns the voters that did not answer.
func (r Range) Silent() []kv.NodeID {
	return slices.DeleteFunc(r.Voters(), func(id kv.NodeID) bool { _, answered := r.Reports[id]; return answered })
}
