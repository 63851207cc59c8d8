package cli

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/internal/backup"
	"github.com/rangekv/rangekv/kv"
)

// backupView is a backup as it is printed. One with a fault has only its number and kind besides.
type backupView struct {
	Number    int         `json:"backup"`
	Kind      string      `json:"kind"`
	Salvaged  bool        `json:"salvaged,omitempty"`
	OK        bool        `json:"ok"`
	Fault     string      `json:"fault,omitempty"`
	Cluster   string      `json:"cluster,omitempty"`
	Revision  kv.Revision `json:"revision,string,omitempty"`
	Time      string      `json:"time,omitempty"`
	Keyspaces []string    `json:"keyspaces,omitempty"`
	Keys      int64       `json:"keys"`
	Changes   int64       `json:"changes"`
	Bytes     int64       `json:"bytes"`
}

func viewBackup(s backup.Summary) backupView {
	v := backupView{
		Number: s.Number, Kind: s.Kind(), Salvaged: s.Salvaged, OK: true, Cluster: s.Cluster, Revision: s.Revision, Time: formatRevision(s.Revision),
		Keys: s.Keys, Changes: s.Changes, Bytes: s.FileBytes,
	}
	for _, keyspace := range s.Keyspaces {
		v.Keyspaces = append(v.Keyspaces, keyspace.Name)
	}
	return v
}

func formatRevision(revision kv.Revision) string {
	return time.Unix(0, int64(revision)).UTC().Format(time.RFC3339)
}

func (v backupView) String() string {
	kind := v.Kind
	if v.Salvaged {
		kind = "salvaged"
	}
	text := fmt.Sprintf("backup %d (%s), as of %s: %s in %s", v.Number, kind, v.Time, admin.Count(v.Keys, "key"), admin.Count(len(v.Keyspaces), "keyspace"))
	if v.Kind != backup.Full {
		text += ", " + admin.Count(v.Changes, "change")
	}
	return text + ", " + formatSize(v.Bytes)
}

func backupCommand() *cobra.Command {
	var options backup.TakeOptions
	cmd := &cobra.Command{
		Use:   "backup DIR",
		Short: "Copy one revision of every keyspace into a directory",
		Long: `Copy one revision of every keyspace into a directory on this machine, while the cluster serves.
The first backup there is full. Each later one holds only what has changed, and any can be restored.`,
		Args: argCount(1, 1),
	}
	cmd.Flags().BoolVar(&options.Full, "full", false, "take a backup that rests on no earlier one")
	cmd.AddCommand(backupVerifyCommand())
	return clientCommand(cmd, func(ctx context.Context, in *invocation, args []string) error {
		if cmd.Flags().Changed("keyspace") {
			return kv.Errorf(kv.Invalid, "a backup has every keyspace: leave --keyspace out, or use 'rangekv export'")
		}
		progress, stopProgress := in.showSteps()
		options.Progress = progress
		summary, err := backup.Take(ctx, in.admin, args[0], options)
		if stopProgress(); err != nil {
			return err
		}
		view := viewBackup(summary)
		return in.printResult(view, "wrote "+view.String())
	})
}

func backupVerifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify DIR",
		Short: "Read and list the backups in a directory, with no cluster",
		Long:  "Read and list the backups in a directory, and exit with 1 if any could not be restored. It needs no cluster.",
		Args:  argCount(1, 1),
	}
	return localCommand(cmd, func(ctx context.Context, in *invocation, args []string) error {
		progress, stopProgress := in.showSteps()
		verdicts, notes, err := backup.Verify(ctx, args[0], progress)
		if stopProgress(); err != nil {
			return err
		}
		in.printNotes(notes)
		faults := 0
		for _, verdict := range verdicts {
			view := viewBackup(verdict.Summary)
			text := "ok     " + view.String()
			if verdict.Fault != nil {
				view = backupView{Number: verdict.Number, Kind: verdict.Kind, Fault: verdict.Fault.Error()}
				text, faults = "FAULT  "+printable(view.Fault), faults+1
			}
			err = in.printResult(view, text)
		}
		if faults > 0 {
			return fmt.Errorf("%w %s that cannot be restored", errFaults, admin.Count(faults, "backup"))
		}
		return err
	})
}

// showSteps is showProgress, for the work of package backup.
func (in *invocation) showSteps() (progress backup.Progress, stop func()) {
	var line atomic.Value
	line.Store("")
	return func(step string, keys int64) {
		if keys > 0 {
			step += ": " + admin.Count(keys, "key")
		}
		line.Store(step)
	}, in.showProgress(func() string { return fmt.Sprint(line.Load()) })
}

func (in *invocation) printNotes(notes []string) {
	for _, note := range notes {
		fmt.Fprintln(in.stderr, "note:", printable(note))
	}
}
