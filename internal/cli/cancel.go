package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rangekv/rangekv/kv"
)

func cancelCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cancel RANGE",
		Short: "Roll back a range's split, merge or move",
		Long: "Roll back a range's split, merge or move, unless it has been published. The rebalancer may plan\n" +
			"a change of its own again: 'rangekv config rebalance.paused true' holds it.",
		Args: argCount(1, 1),
	}
	return clientCommand(cmd, func(ctx context.Context, in *invocation, args []string) error {
		id, err := parseRangeID(args[0])
		if err != nil {
			return err
		}
		if err := in.admin.Cancel(ctx, id); err != nil {
			return err
		}
		return in.printResult(map[string]kv.RangeID{"range": id}, fmt.Sprintf("cancelled the change of range %d", id))
	})
}
