package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/rangekv/rangekv/internal/session"
)

func snapshotCommand() *cobra.Command {
	create := &cobra.Command{
		Use: "create --ttl D", Short: "Keep the present revision readable for a time", Args: argCount(0, 0),
		Long: "Keep the present revision of every keyspace readable, with --at, for a time that may be longer than\n" +
			"the history kept. Print the snapshot's ID, its revision and when it lapses.",
	}
	renew := &cobra.Command{Use: "renew ID --ttl D", Short: "Set how much longer a snapshot lasts", Args: argCount(1, 1)}
	release := &cobra.Command{Use: "release ID", Short: "End a snapshot, if it still exists", Args: argCount(1, 1)}
	return parentCommand("snapshot", "Keep a revision readable past the history",
		keepingCommand(create, func(s session.Snapshots, _ []string, ttl time.Duration) (session.Snapshot, error) {
			return s.Create(ttl)
		}),
		keepingCommand(renew, func(s session.Snapshots, args []string, ttl time.Duration) (session.Snapshot, error) {
			return s.Renew(args[0], ttl)
		}),
		clientCommand(release, func(ctx context.Context, in *invocation, args []string) error {
			if err := in.snapshots(ctx).Release(args[0]); err != nil {
				return err
			}
			return in.printResult(map[string]bool{"released": true}, "released snapshot "+args[0])
		}))
}

// keepingCommand gives cmd --ttl, and prints the snapshot that keep returns.
func keepingCommand(cmd *cobra.Command, keep func(s session.Snapshots, args []string, ttl time.Duration) (session.Snapshot, error)) *cobra.Command {
	ttl := cmd.Flags().Duration("ttl", 0, "how long it lasts from now, from 1s to 24h")
	cobra.CheckErr(cmd.MarkFlagRequired("ttl"))
	return clientCommand(cmd, func(ctx context.Context, in *invocation, args []string) error {
		snapshot, err := keep(in.snapshots(ctx), args, *ttl)
		if err != nil {
			return err
		}
		return in.printResult(snapshot, fmt.Sprintf("%s\t%d\t%s", snapshot.ID, snapshot.Revision, snapshot.Expires.Format(time.RFC3339)))
	})
}

func (in *invocation) snapshots(ctx context.Context) session.Snapshots {
	return session.Snapshots{Caller: in.session.In(ctx)}
}
