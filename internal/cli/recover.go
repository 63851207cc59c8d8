package cli

import (
	"context"
	"fmt"
	"math"

	"github.com/spf13/cobra"

	"github.com/rangekv/rangekv/internal/backup"
	"github.com/rangekv/rangekv/internal/salvage"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rangestore"
)

// recovery is what an operator has asked of recover.
type recovery struct {
	to             string
	yes, fill, all bool
}

func recoverCommand() *cobra.Command {
	var r recovery
	cmd := &cobra.Command{
		Use:   "recover DIR...",
		Short: "Make a backup from the nodes that are left after a majority is lost",
		Long: `Read the directories of the stopped nodes that are left after a majority is lost for good, and list what may be
missing. With --to and --yes, make a backup of them, to restore into a new cluster, and retire them, so that the old
cluster cannot come back beside it. It needs no cluster, and can be run again.`,
		Args: argCount(1, math.MaxInt),
	}
	cmd.Flags().StringVar(&r.to, "to", "", "write the backup to this `directory`")
	cmd.Flags().BoolVar(&r.yes, "yes", false, "accept what may be missing, write the backup and retire the directories")
	cmd.Flags().BoolVar(&r.fill, "fill", false, "take spans that are lost, or older than it, from the newest backup that --to has already")
	cmd.Flags().BoolVar(&r.all, "all", false, "list the spans that are complete too")
	return localCommand(cmd, func(ctx context.Context, in *invocation, dirs []string) error {
		if r.to == "" && (r.yes || r.fill) {
			return kv.Errorf(kv.Invalid, "say where the backup is to go, with --to DIR")
		}
		progress, stopProgress := in.showSteps()
		progress("replaying logs", 0)
		var view recoveryView
		err := salvage.Use(ctx, dirs, func(remains *salvage.Remains) (err error) {
			if view = viewRemains(remains, r.all); r.yes {
				view.Backup, err = r.act(ctx, remains, dirs, progress)
			}
			return err
		})
		if stopProgress(); err != nil {
			return err
		}
		return in.printResult(view, view.text(r))
	})
}

// act retires the directories only once their data is safe elsewhere.
func (r recovery) act(ctx context.Context, remains *salvage.Remains, dirs []string, progress backup.Progress) (*backupView, error) {
	summary, err := backup.TakeRemains(ctx, remains, r.to, r.fill, progress)
	if err != nil {
		return nil, fmt.Errorf("no directory was retired: %w", err)
	}
	for _, dir := range dirs {
		if err := rangestore.Retire(dir); err != nil {
			return nil, kv.Errorf(kv.UnknownOutcome, "the backup is written, but %s is not retired: %v. Mend that, and run this again", dir, err)
		}
	}
	return new(viewBackup(summary)), nil
}
