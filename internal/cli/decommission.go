package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/kv"
)

type standingView struct {
	Node     kv.NodeID `json:"node"`
	Standing string    `json:"standing"`
}

func decommissionCommand() *cobra.Command {
	var cancel bool
	cmd := &cobra.Command{
		Use:   "decommission NODE",
		Short: "Empty a node and remove it from the cluster",
		Long: "Move every replica off a node, remove it from the cluster, and return when that is done. The node\n" +
			"then exits. Ctrl-C stops only the waiting; running the command again resumes that.",
		Args: argCount(1, 1),
	}
	cmd.Flags().BoolVar(&cancel, "cancel", false, "let a node that is being emptied stay")
	return clientCommand(cmd, func(ctx context.Context, in *invocation, args []string) error {
		id, err := parseNodeID(args[0])
		if err != nil {
			return err
		}
		act, standing, text := in.decommission, kv.Removed, "node %d is decommissioned"
		if cancel {
			act, standing, text = in.admin.CancelDecommission, kv.Member, "node %d stays in the cluster"
		}
		if err := act(ctx, id); err != nil {
			return err
		}
		return in.printResult(standingView{Node: id, Standing: admin.ViewStanding(standing)}, fmt.Sprintf(text, id))
	})
}

func (in *invocation) decommission(ctx context.Context, id kv.NodeID) error {
	progress := in.followProgress()
	stuck := ""
	err := in.admin.Decommission(ctx, id, func(d admin.Draining) {
		progress.update(fmt.Sprintf("node %d has %s left", id, admin.Count(d.Replicas, "replica")))
		if d.Stuck != "" && d.Stuck != stuck {
			progress.note("stuck: " + printable(d.Stuck))
		}
		stuck = d.Stuck
	})
	progress.stop()
	if kv.CodeOf(err) != kv.UnknownOutcome {
		return err
	}
	if ctx.Err() != nil {
		err = kv.ErrInterrupted
	}
	return kv.Errorf(kv.UnknownOutcome, "%v\nThe cluster carries on emptying node %d. Run the command again to wait for that, "+
		"or 'rangekv decommission %[2]d --cancel' to keep the node.", err, id)
}
