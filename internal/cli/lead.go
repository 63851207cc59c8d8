package cli

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/rangekv/rangekv/kv"
)

func leadCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "lead RANGE NODE",
		Short: "Make a node the leader of a range",
		Long:  "Make a node the leader of a range, and return once it is. The node must hold one of its replicas.",
		Args:  argCount(2, 2),
	}
	return clientCommand(cmd, func(ctx context.Context, in *invocation, args []string) error {
		rangeID, err := parseID(args[0], "range", 64)
		if err != nil {
			return err
		}
		nodeID, err := parseID(args[1], "node", 32)
		if err != nil {
			return err
		}
		if err := in.admin.Lead(ctx, kv.RangeID(rangeID), kv.NodeID(nodeID)); err != nil {
			return err
		}
		return in.printResult(map[string]uint64{"range": rangeID, "leader": nodeID},
			fmt.Sprintf("node %d leads range %d", nodeID, rangeID))
	})
}

func parseID(text, kind string, bits int) (uint64, error) {
	id, err := strconv.ParseUint(text, 10, bits)
	if err != nil || id == 0 {
		return 0, kv.Errorf(kv.Invalid, "%.80q is not the ID of a %s: 'rangekv %[2]ss' lists them", text, kind)
	}
	return id, nil
}
