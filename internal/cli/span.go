package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rangekv/rangekv/internal/route"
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

// checkScan refuses a scan of the keys that would be wrong in any keyspace.
func checkScan(keys *kv.Selection, scan route.Scan) (err error) {
	if scan.Span, err = keys.Within(kv.DefaultKeyspace); err != nil {
		return err
	}
	request := scan.Request()
	return request.Check()
}

// spanOf resolves the keys in --keyspace, once a scan of them has passed checkScan.
func (in *invocation) spanOf(ctx context.Context, keys *kv.Selection, scan route.Scan) (kv.Span, error) {
	if err := checkScan(keys, scan); err != nil {
		return kv.Span{}, err
	}
	keyspace, err := in.keyspaceID(ctx)
	if err != nil {
		return kv.Span{}, err
	}
	return keys.Within(keyspace)
}
