package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/kv"
)

const nodeHeader = "ID\tADDR\tSTATE\tLOCALITY\tWEIGHT\tREPLICAS\tLEADERS\tSIZE\tFREE\tREADS/S\tWRITES/S\tPROTOCOLS"

func nodeRow(n admin.NodeView) string {
	free := "-"
	if n.DiskCapacity > 0 {
		free = formatSize(n.DiskFree)
	}
	return fmt.Sprintf("%d\t%s\t%s\t%s\t%v\t%d\t%d\t%s\t%s\t%.0f\t%.0f\t%v",
		n.ID, printable(n.Addr), formatState(n.State, n.RawStanding), cmp.Or(n.Locality, "-"), n.Weight,
		n.Replicas, n.Leaders, formatSize(n.Bytes), free, n.Reads, n.Writes, n.Speaks)
}

// formatState adds a node's standing, unless that is the usual one.
func formatState(state kv.NodeState, standing kv.Standing) string {
	if standing == kv.Member {
		return string(state)
	}
	return fmt.Sprintf("%s,%s", state, standing)
}

func nodesCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "nodes", Short: "List the nodes", Args: argCount(0, 0)}
	return clientCommand(cmd, func(ctx context.Context, in *invocation, _ []string) error {
		survey, err := in.admin.Survey(ctx)
		if err != nil {
			return err
		}
		var views []admin.NodeView
		for _, n := range survey.Nodes {
			views = append(views, n.View())
		}
		return printList(in, views, nodeHeader, nodeRow)
	})
}
