package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/kv"
)

// statusView sums up a survey. Keyspaces, keys, bytes and load are those of
// users' data; the counts of ranges include the system range.
type statusView struct {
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
	Changes         []changeView `json:"changes"`
	Paused          bool         `json:"paused"`

	// notable nodes are leaving, or are not live.
	notable []admin.Node
}

func statusCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "status", Short: "Sum up the cluster's health", Args: argCount(0, 0)}
	return clientCommand(cmd, func(ctx context.Context, in *invocation, _ []string) error {
		survey, err := in.admin.Survey(ctx)
		if err != nil {
			return err
		}
		view := viewStatus(survey)
		return in.printResult(view, view.text())
	})
}

func viewStatus(survey admin.Survey) statusView {
	v := statusView{
		Cluster: survey.Catalog.Cluster, Nodes: len(survey.Nodes), Ranges: len(survey.Ranges),
		Replicas: survey.Catalog.Settings.Replicas, Survive: survey.Catalog.Settings.Survive,
		UnmetCount: survey.UnmetCount, Unmet: append([]kv.Unmet{}, survey.Unmet...),
		Changes: []changeView{}, Paused: survey.Catalog.Settings.RebalancePaused,
	}
	for _, node := range survey.Nodes {
		if node.State == kv.Live {
			v.LiveNodes++
		}
		if node.State != kv.Live || node.Standing != kv.Member {
			v.notable = append(v.notable, node)
		}
	}
	keyspaces := map[string]bool{}
	for _, r := range survey.Ranges {
		if r.Leader == 0 {
			v.Leaderless++
		}
		if r.State != kv.Active {
			v.Changes = append(v.Changes, viewChange(r.ReplicaStatus))
		}
		silent := func(id kv.NodeID) bool { _, answered := r.Reports[id]; return !answered }
		if voters := r.Voters(); int64(len(voters)) < v.Replicas || slices.ContainsFunc(voters, silent) {
			v.UnderReplicated++
		}
		if r.ID != kv.SystemRange {
			if v.Bytes += r.Bytes; !survey.Catalog.Keyspace(kv.KeyspaceOf(r.Span.Start)).Hidden() {
				keyspaces[r.Keyspace], v.Keys = true, v.Keys+r.Keys
			}
			v.Reads, v.Writes = v.Reads+r.Load.Reads, v.Writes+r.Load.Writes
		}
	}
	v.Keyspaces = len(keyspaces)
	switch {
	case v.Leaderless > 0:
		v.Health = "unavailable"
	case v.UnderReplicated > 0 || v.UnmetCount > 0 || v.LiveNodes < v.Nodes:
		v.Health = "degraded"
	default:
		v.Health = "healthy"
	}
	return v
}

func (v statusView) text() string {
	var s summary
	s.add("cluster", "%s", v.Cluster)
	s.add("health", "%s", v.Health)
	s.add("nodes", "%d of %d live", v.LiveNodes, v.Nodes)
	addItems(&s, v.notable, len(v.notable), "rangekv nodes", func(n admin.Node) string {
		return fmt.Sprintf("node %d at %s is %s", n.ID, printable(n.Addr), formatState(n.State, n.Standing))
	})
	s.add("ranges", "%d (%d without a leader, %d short of replicas)", v.Ranges, v.Leaderless, v.UnderReplicated)
	s.add("copies", "%d of each range, spread by %s", v.Replicas, v.Survive)
	s.addUnmet(v.Unmet, v.UnmetCount, "rangekv status --json")
	s.add("changes", "%d under way", len(v.Changes))
	addItems(&s, v.Changes, len(v.Changes), "rangekv ranges --all", changeView.String)
	if v.Paused {
		s.add("", "rebalance.paused is set")
	}
	s.add("data", "%s, %s, in %s", count(v.Keys, "key"), formatSize(v.Bytes), count(v.Keyspaces, "keyspace"))
	s.add("load", "%.0f reads/s, %.0f writes/s", v.Reads, v.Writes)
	return s.String()
}
