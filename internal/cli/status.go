package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/kv"
)

// maxListedNodes keeps the status of a large cluster to one screen.
const maxListedNodes = 8

// statusView sums up a survey. Keyspaces, keys, bytes and load are those of
// users' data; the counts of ranges include the system range.
type statusView struct {
	Cluster         string   `json:"cluster"`
	Health          string   `json:"health"`
	Nodes           int      `json:"nodes"`
	LiveNodes       int      `json:"live_nodes"`
	Ranges          int      `json:"ranges"`
	Leaderless      int      `json:"leaderless_ranges"`
	UnderReplicated int      `json:"under_replicated_ranges"`
	Replicas        int64    `json:"replicas"`
	Survive         kv.Level `json:"survive"`
	Keyspaces       int      `json:"keyspaces"`
	Keys            int64    `json:"keys"`
	Bytes           int64    `json:"bytes"`
	Reads           float64  `json:"reads_per_second"`
	Writes          float64  `json:"writes_per_second"`

	notLive []admin.Node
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
	}
	for _, node := range survey.Nodes {
		if node.State != kv.Live {
			v.notLive = append(v.notLive, node)
		}
	}
	v.LiveNodes = v.Nodes - len(v.notLive)
	keyspaces := map[string]bool{}
	for _, r := range survey.Ranges {
		if r.Leader == 0 {
			v.Leaderless++
		}
		if int64(len(r.Reports)) < max(v.Replicas, int64(len(r.Replicas))) {
			v.UnderReplicated++
		}
		if r.ID != kv.SystemRange {
			keyspaces[r.Keyspace] = true
			v.Keys, v.Bytes = v.Keys+r.Keys, v.Bytes+r.Bytes
			v.Reads, v.Writes = v.Reads+r.Load.Reads, v.Writes+r.Load.Writes
		}
	}
	v.Keyspaces = len(keyspaces)
	switch {
	case v.Leaderless > 0:
		v.Health = "unavailable"
	case v.UnderReplicated > 0 || v.LiveNodes < v.Nodes:
		v.Health = "degraded"
	default:
		v.Health = "healthy"
	}
	return v
}

func (v statusView) text() string {
	var lines []string
	add := func(label, format string, args ...any) {
		lines = append(lines, fmt.Sprintf("%-9s", label)+fmt.Sprintf(format, args...))
	}
	add("cluster", "%s", v.Cluster)
	add("health", "%s", v.Health)
	add("nodes", "%d of %d live", v.LiveNodes, v.Nodes)
	for i, node := range v.notLive {
		if i == maxListedNodes {
			add("", "and %d more: see 'rangekv nodes'", len(v.notLive)-i)
			break
		}
		add("", "node %d at %s is %s", node.ID, printable(node.Addr), node.State)
	}
	add("ranges", "%d (%d without a leader, %d short of replicas)", v.Ranges, v.Leaderless, v.UnderReplicated)
	add("copies", "%d of each range, spread by %s", v.Replicas, v.Survive)
	add("data", "%s, %s, in %s", count(v.Keys, "key"), formatSize(v.Bytes), count(v.Keyspaces, "keyspace"))
	add("load", "%.0f reads/s, %.0f writes/s", v.Reads, v.Writes)
	return strings.Join(lines, "\n")
}
