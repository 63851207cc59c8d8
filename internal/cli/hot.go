package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/rangekv/rangekv/kv"
)

type heatView struct {
	Keyspace  string     `json:"keyspace"`
	Key       *string    `json:"key,omitempty"`
	KeyBase64 []byte     `json:"key_base64,omitempty"`
	Range     kv.RangeID `json:"range"`
	Share     float64    `json:"share"`
	Rate      float64    `json:"requests_per_second"`
	Partition *int       `json:"partition,omitempty"`

	key string
}

func (v heatView) row() string {
	return fmt.Sprintf("%s\t%s\t%d\t%s\t%.0f", v.Keyspace, formatKey(v.key), v.Range, formatShare(v.Share), v.Rate)
}

func (v heatView) rowWithPartition() string {
	if v.Partition == nil {
		return v.row() + "\t-"
	}
	return fmt.Sprintf("%s\t%d", v.row(), *v.Partition)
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
		var views []heatView
		for _, heat := range heats {
			if heat.Keyspace == in.keyspace || !cmd.Flags().Changed("keyspace") {
				view := heatView{Keyspace: heat.Keyspace, Range: heat.Range, Share: heat.Share, Rate: heat.Rate, Partition: heat.Partition, key: heat.Key}
				view.Key, view.KeyBase64 = textOrBytes(heat.Key)
				views = append(views, view)
			}
		}
		column := "KEY"
		if separator != "" {
			column = "PREFIX"
		}
		views, header := views[:limit.of(len(views))], "KEYSPACE\t"+column+"\tRANGE\tSHARE\tREQUESTS/S"
		if slices.ContainsFunc(views, func(v heatView) bool { return v.Partition != nil }) {
			return printList(in, views, header+"\tPARTITION", heatView.rowWithPartition)
		}
		return printList(in, views, header, heatView.row)
	})
}
