package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rangekv/rangekv/kv"
)

type nodeView struct {
	ID       kv.NodeID    `json:"id"`
	Addr     string       `json:"addr"`
	State    kv.NodeState `json:"state"`
	Locality kv.Locality  `json:"locality"`
	Weight   float64      `json:"weight"`
	Replicas int          `json:"replicas"`
	Leaders  int          `json:"leaders"`
}

func nodesCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "nodes", Short: "List the nodes", Args: argCount(0, 0)}
	return clientCommand(cmd, func(ctx context.Context, in *invocation, _ []string) error {
		survey, err := in.admin.Survey(ctx)
		if err != nil {
			return err
		}
		var views []nodeView
		for _, n := range survey.Nodes {
			views = append(views, nodeView{
				ID: n.ID, Addr: n.Addr, State: n.State, Locality: n.Locality, Weight: n.Weight,
				Replicas: n.Replicas, Leaders: n.Leaders,
			})
		}
		return printList(in, views, "ID\tADDR\tSTATE\tLOCALITY\tREPLICAS\tLEADERS", func(n nodeView) string {
			return fmt.Sprintf("%d\t%s\t%s\t%s\t%d\t%d",
				n.ID, printable(n.Addr), n.State, cmp.Or(n.Locality, "-"), n.Replicas, n.Leaders)
		})
	})
}
