package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/kv"
)

type moveView struct {
	Range kv.RangeID `json:"range"`
	kv.Move
}

func moveCommand() *cobra.Command {
	var move kv.Move
	cmd := &cobra.Command{
		Use:   "move RANGE --from NODE --to NODE",
		Short: "Move a range's replica to another node",
		Long: "Move a range's replica to another node, and return when that is done. The range serves throughout,\n" +
			"and the rebalancer then leaves it alone for ten minutes.",
		Args: argCount(1, 1),
	}
	cmd.Flags().Var((*nodeFlag)(&move.From), "from", "the `NODE` that gives its replica up")
	cmd.Flags().Var((*nodeFlag)(&move.To), "to", "the `NODE` that gets one")
	cobra.CheckErr(cmd.MarkFlagRequired("from"))
	cobra.CheckErr(cmd.MarkFlagRequired("to"))
	return clientCommand(cmd, func(ctx context.Context, in *invocation, args []string) error {
		id, err := parseRangeID(args[0])
		if err != nil {
			return err
		}
		if move.From == move.To {
			return kv.Errorf(kv.Invalid, "--from and --to are both node %d", move.To)
		}
		err = in.awaitChange(ctx, func(progress admin.Progress) error { return in.admin.Move(ctx, id, move, progress) })
		if err != nil {
			return err
		}
		return in.printResult(moveView{Range: id, Move: move}, fmt.Sprintf("moved range %d %s", id, formatMove(move.From, move.To)))
	})
}
