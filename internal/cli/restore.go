package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/internal/backup"
	"github.com/rangekv/rangekv/kv"
)

type restoredView struct {
	Number    int         `json:"backup"`
	Revision  kv.Revision `json:"revision,string"`
	Keyspaces int         `json:"keyspaces"`
	Keys      int64       `json:"keys"`
	Expired   int64       `json:"expired"`
	Notes     []string    `json:"notes"`
}

func restoreCommand() *cobra.Command {
	var options backup.RestoreOptions
	cmd := &cobra.Command{
		Use:   "restore DIR",
		Short: "Put a backup into a cluster of any size",
		Long: `Put the newest backup of a directory into a cluster of any size: every keyspace, or only --keyspace.
It first verifies the backup, and refuses keyspaces that have keys unless it is given --yes.
If it stops, run it again.`,
		Args: argCount(1, 1),
	}
	cmd.Flags().IntVar(&options.Number, "backup", 0, "restore backup `N`, as 'backup verify' lists them, and not the newest")
	cmd.Flags().StringVar(&options.As, "as", "", "give the one --keyspace this `NAME`")
	cmd.Flags().BoolVar(&options.Replace, "yes", false, "first delete all that is in the keyspaces to be restored")
	clientCommand(cmd, func(ctx context.Context, in *invocation, args []string) error {
		switch flags := cmd.Flags(); {
		case flags.Changed("backup") && options.Number < 1:
			return kv.Errorf(kv.Invalid, "--backup is %d: backups are numbered from 1", options.Number)
		case flags.Changed("as") && (options.As == "" || !flags.Changed("keyspace")):
			return kv.Errorf(kv.Invalid, "--as renames one keyspace: give --keyspace NAME --as NEW")
		case flags.Changed("keyspace"):
			options.Keyspace = in.keyspace
		}
		progress, stopProgress := in.showSteps()
		options.Progress = progress
		r, err := backup.Restore(ctx, in.admin, args[0], options)
		if stopProgress(); err != nil {
			return err
		}
		in.printNotes(r.Notes)
		text := fmt.Sprintf("restored backup %d, as of %s: %s in %s", r.Number, formatRevision(r.Revision), admin.Count(r.Keys, "key"), admin.Count(r.Keyspaces, "keyspace"))
		if r.Expired > 0 {
			text += fmt.Sprintf("; %s had expired", admin.Count(r.Expired, "other key"))
		}
		r.Notes = append([]string{}, r.Notes...)
		return in.printResult(restoredView(r), text)
	})
	keyspace := cmd.Flag("keyspace")
	keyspace.Usage, keyspace.DefValue = "restore only the keyspace with this `name`", ""
	return cmd
}
