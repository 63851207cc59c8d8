package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/kv"
)

func heatRow(v admin.HeatView) string {
	return fmt.Sprintf("%s\t%s\t%d\t%s\t%.0f", v.Keyspace, formatKey(v.RawKey), v.Range, formatShare(v.Share), v.Rate)
}

func heatRowWithPartition(v admin.HeatView) string {
	if v.Partition == nil {
		return heatRow(v) + "\t-"
	}
	return fmt.Sprintf("%s\t%d", heatRow(v), *v.Partition)
}

func hotCommand() *cobra.Command {
	var separator string
	limit := limitFlag(20)
	cmd := &cobra.Command{
		Use:   "hot",
		Short: "List the keys with the most load",
		Long: "List the keys that have at least 1% of the cluster's work, most first, from a sample of the latest\n" +
			"requests. It covers every keyspace, unless --keyspace names one.",
		Args: argCount(0, 0),
	}
	cmd.Flags().StringVar(&separator, "by-prefix", "", "sum the keys that are the same up to their first `SEPARATOR`")
	cmd.Flags().Var(&limit, "limit", "list at most `N`; 0 is all")
	return clientCommand(cmd, func(ctx context.Context, in *invocation, _ []string) error {
		if separator == "" && cmd.Flags().Changed("by-prefix") {
			return kv.Errorf(kv.Invalid, "--by-prefix is empty: give a separator, such as /")
		}
		if _, err := in.keyspaceOf(ctx); err != nil {
			return err
		}
		heats, err := in.admin.Hot(ctx, separator)
		if err != nil {
			return err
		}
		var views []admin.HeatView
		for _, heat := range heats {
			if heat.Keyspace == in.keyspace || !cmd.Flags().Changed("keyspace") {
				views = append(views, heat.View())
			}
		}
		column := "KEY"
		if separator != "" {
			column = "PREFIX"
		}
		views, header := views[:limit.of(len(views))], "KEYSPACE\t"+column+"\tRANGE\tSHARE\tREQUESTS/S"
		if slices.ContainsFunc(views, func(v admin.HeatView) bool { return v.Partition != nil }) {
			return printList(in, views, header+"\tPARTITION", heatRowWithPartition)
		}
		return printList(in, views, header, heatRow)
	})
}
