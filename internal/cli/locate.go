package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rangekv/rangekv/kv"
)

type locationView struct {
	Range     kv.RangeID  `json:"range"`
	Leader    kv.NodeID   `json:"leader"`
	Replicas  []kv.NodeID `json:"replicas"`
	Partition *int        `json:"partition,omitempty"`
}

func locateCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "locate KEY", Short: "Print the range and the nodes that hold a key", Args: argCount(1, 1)}
	return clientCommand(cmd, func(ctx context.Context, in *invocation, args []string) error {
		keyspace, err := in.keyspaceOf(ctx, args[0])
		if err != nil {
			return err
		}
		route, err := in.admin.Locate(ctx, keyspace, args[0])
		if err != nil {
			return err
		}
		view := locationView{Range: route.ID, Leader: route.Leader, Replicas: route.Voters()}
		text := fmt.Sprintf("range %d, leader %s, replicas %s", view.Range, formatLeader(view.Leader), formatNodes(view.Replicas))
		if keyspace.ID.Class() == kv.Hashed {
			view.Partition = new(keyspace.Partition(args[0]))
			text = formatPartition(keyspace.Scheme, *view.Partition) + ", " + text
		}
		return in.printResult(view, text)
	})
}
