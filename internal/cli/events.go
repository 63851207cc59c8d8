package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/rangekv/rangekv/kv"
)

func eventsCommand() *cobra.Command {
	limit := limitFlag(50)
	cmd := &cobra.Command{Use: "events", Short: "List what the cluster has lately done and why, newest last", Args: argCount(0, 0)}
	cmd.Flags().Var(&limit, "limit", "list only the newest `N`; 0 is all")
	return clientCommand(cmd, func(ctx context.Context, in *invocation, _ []string) error {
		events, err := in.admin.Events(ctx)
		if err != nil {
			return err
		}
		return printList(in, events[len(events)-limit.of(len(events)):], "TIME\tKIND\tRANGE\tWHAT, AND WHY", eventRow)
	})
}

func eventRow(e kv.Event) string {
	text := printable(e.What)
	if e.Reason != "" {
		text += ": " + printable(e.Reason)
	}
	id := "-"
	if e.Range != 0 {
		id = fmt.Sprint(e.Range)
	}
	return fmt.Sprintf("%s\t%s\t%s\t%s", e.Time.Local().Format(time.DateTime), e.Kind, id, text)
}
