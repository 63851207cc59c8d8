package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/rangekv/rangekv/internal/admin"
)

func mergeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "merge KEY",
		Short: "Join the range that starts at a key to the one before it",
		Long: "Remove the boundary at a key, and return when that is done. If need be, the range that starts\n" +
			"there first moves to the nodes of the one before it.",
		Args: argCount(1, 1),
	}
	return clientCommand(cmd, func(ctx context.Context, in *invocation, args []string) error {
		key := args[0]
		keyspace, err := in.keyspaceOf(ctx, key)
		if err != nil {
			return err
		}
		err = in.awaitChange(ctx, func(progress admin.Progress) error { return in.admin.Merge(ctx, keyspace, key, progress) })
		if err != nil {
			return err
		}
		return in.printResult(map[string]bool{"merged": true}, "merged at "+formatKey(key))
	})
}
