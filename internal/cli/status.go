package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rangekv/rangekv/internal/admin"
)

func statusCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "status", Short: "Sum up the cluster's health", Args: argCount(0, 0)}
	return clientCommand(cmd, func(ctx context.Context, in *invocation, _ []string) error {
		survey, err := in.admin.Survey(ctx)
		if err != nil {
			return err
		}
		status := survey.Status()
		return in.printResult(status, statusText(status))
	})
}

func statusText(v admin.Status) string {
	var s summary
	s.add("cluster", "%s", v.Cluster)
	s.add("health", "%s", v.Health)
	s.add("nodes", "%d of %d live", v.LiveNodes, v.Nodes)
	addItems(&s, v.Notable, len(v.Notable), "rangekv nodes", func(n admin.Node) string {
		return fmt.Sprintf("node %d at %s is %s", n.ID, printable(n.Addr), formatState(n.State, n.Standing))
	})
	s.add("protocol", "%d", v.Protocol)
	if v.NodesAhead > 0 {
		s.add("", "an upgrade is under way: %d of %d nodes speak a later one", v.NodesAhead, v.Nodes)
	}
	if v.UpgradeHeld {
		s.add("", "upgrade.held is set")
	}
	s.add("ranges", "%d (%d without a leader, %d short of replicas)", v.Ranges, v.Leaderless, v.UnderReplicated)
	s.add("copies", "%d of each range, spread by %s", v.Replicas, v.Survive)
	s.addUnmet(v.Unmet, v.UnmetCount, "rangekv status --json")
	s.add("changes", "%d under way", len(v.Changes))
	addItems(&s, v.Changes, len(v.Changes), "rangekv ranges --all", formatChange)
	if v.Paused {
		s.add("", "rebalance.paused is set")
	}
	s.add("data", "%s, %s, in %s", admin.Count(v.Keys, "key"), formatSize(v.Bytes), admin.Count(v.Keyspaces, "keyspace"))
	addItems(&s, v.Restoring, len(v.Restoring), "rangekv status --json", func(name string) string {
		return "the restore of " + name + " is unfinished"
	})
	s.add("load", "%.0f reads/s, %.0f writes/s", v.Reads, v.Writes)
	return s.String()
}
