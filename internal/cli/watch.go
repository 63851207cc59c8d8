package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rangekv/rangekv/internal/record"
	"github.com/rangekv/rangekv/kv"
)

func watchCommand() *cobra.Command {
	var after revisionFlag
	var progress bool
	var limit uint
	cmd := &cobra.Command{Use: "watch [KEY]", Short: "Print each change of a key or a span, until interrupted", Args: argCount(0, 1)}
	keys := addSpanFlags(cmd)
	cmd.Flags().Var(momentFlag{&after}, "after", "begin with the changes that follow this revision or time, and not now")
	cmd.Flags().BoolVar(&progress, "progress", false, "while idle, print the revision reached about every second")
	cmd.Flags().UintVar(&limit, "limit", 0, "stop after `N` changes; 0 is no limit")
	return clientCommand(cmd, func(ctx context.Context, in *invocation, args []string) (err error) {
		if len(args) == 1 {
			if *keys, err = keys.OrKey(args[0]); err != nil {
				return err
			}
		}
		for batch, err := range in.session.In(ctx).Watch(in.keyspace, *keys, kv.Revision(after)) {
			if err != nil && ctx.Err() == nil {
				return err
			} else if err != nil {
				break // an interrupt is how a watch ends
			}
			for _, change := range batch.Changes {
				in.printChange(change)
				if limit--; limit == 0 {
					return nil
				}
			}
			if progress && len(batch.Changes) == 0 {
				in.printEither(record.AppendProgress(nil, batch.Through), "%d\tprogress", batch.Through)
			}
			if err := in.out.Flush(); err != nil {
				return err
			}
		}
		return nil
	})
}

func (in *invocation) printChange(change kv.Change) {
	line := record.AppendChange(nil, change)
	if change.Deleted {
		in.printEither(line, "%d\tdelete\t%s", change.Revision, printable(change.Key))
	} else {
		in.printEither(line, "%d\tput\t%s\t%s", change.Revision, printable(change.Key), printable(string(change.Value)))
	}
}

// printEither prints a line of JSON or of text. The next flush reports any error.
func (in *invocation) printEither(line []byte, format string, args ...any) {
	if !in.json {
		line = fmt.Appendf(nil, format, args...)
	}
	_, _ = in.out.Write(append(line, '\n'))
}
