package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
)

func leadCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "lead RANGE NODE",
		Short: "Make a node the leader of a range",
		Long:  "Make a node the leader of a range, and return once it is. The node must hold one of its replicas.",
		Args:  argCount(2, 2),
	}
	return clientCommand(cmd, func(ctx context.Context, in *invocation, args []string) error {
		rangeID, err := parseRangeID(args[0])
		if err != nil {
			return err
		}
		nodeID, err := parseNodeID(args[1])
		if err != nil {
			return err
		}
		if err := in.admin.Lead(ctx, rangeID, nodeID); err != nil {
			return err
		}
		return in.printResult(map[string]any{"range": rangeID, "leader": nodeID},
			fmt.Sprintf("node %d leads range %d", nodeID, rangeID))
	})
}
