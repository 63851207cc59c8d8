package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rangekv/rangekv/kv"
)

func addSpanFlags(cmd *cobra.Command) *kv.Selection {
	var span kv.Selection
	cmd.Flags().StringVar(&span.Prefix, "prefix", "", "only keys that begin with `P`")
	cmd.Flags().StringVar(&span.Start, "start", "", "only keys from `KEY` on")
	cmd.Flags().StringVar(&span.End, "end", "", "only keys before `KEY`")
	return &span
}

// spanArgs refuses arguments, for a command that takes only a span.
func spanArgs(_ *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("unexpected argument %.80q: choose keys with --prefix, --start and --end", args[0])
	}
	return nil
}
