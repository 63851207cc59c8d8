package cli

import (
	"context"
	"fmt"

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

	key string
}

func (v heatView) row() string {
	return fmt.Sprintf("%s\t%s\t%d\t%s\t%.0f", v.Keyspace, formatKey(v.key), v.Range, formatShare(v.Share), v.Rate)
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
				view := heatView{Keyspace: heat.Keyspace, Range: heat.Range, Share: heat.Share, Rate: heat.Rate, key: heat.Key}
				view.Key, view.KeyBase64 = textOrBytes(heat.Key)
				views = append(views, view)
			}
		}
		column := "KEY"
		if separator != "" {
			column = "PREFIX"
		}
		return printList(in, views[:limit.of(len(views))], "KEYSPACE\t"+column+"\tRANGE\tSHARE\tREQUESTS/S", heatView.row)
	})
}
