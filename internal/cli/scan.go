package cli

import (
	"context"
	"fmt"
	"strconv"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/rangekv/rangekv/internal/route"
	"github.com/rangekv/rangekv/kv"
)

func scanCommand() *cobra.Command {
	var scan route.Scan
	var countOnly bool
	cmd := &cobra.Command{
		Use:   "scan",
		Short: "List keys and values in order, from one snapshot",
		Long: "List keys and values in order, from one snapshot, with a tab between each key and its value.\n" +
			"Whatever is not plain text is quoted; --json gives exact records.",
		Args: spanArgs,
	}
	span := addSpanFlags(cmd)
	cmd.Flags().Int64Var(&scan.Limit, "limit", 0, "stop after `N` keys; 0 is no limit")
	cmd.Flags().BoolVar(&scan.Reverse, "reverse", false, "descend from the end of the span")
	cmd.Flags().BoolVar(&scan.KeysOnly, "keys-only", false, "leave the values out")
	cmd.Flags().BoolVar(&countOnly, "count", false, "print only the number of keys")
	cmd.Flags().StringVar(&scan.Delimiter, "delimiter", "", "list as one the keys that are alike up to the first `TEXT` after the prefix")
	(*revisionFlag)(&scan.At).addAsSnapshot(cmd)
	return clientCommand(cmd, func(ctx context.Context, in *invocation, _ []string) error {
		if !countOnly {
			return in.printRows(ctx, span, scan)
		}
		scan.KeysOnly = true
		rows, err := in.walk(ctx, span, scan, true, func(kv.Row) error { return nil })
		if err != nil {
			return err
		}
		return in.printResult(map[string]int64{"count": rows}, strconv.FormatInt(rows, 10))
	})
}

func exportCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "export", Short: "Print records for import, from one snapshot", Args: spanArgs}
	span := addSpanFlags(cmd)
	return clientCommand(cmd, func(ctx context.Context, in *invocation, _ []string) error {
		in.json = true
		return in.printRows(ctx, span, route.Scan{})
	})
}

func (in *invocation) printRows(ctx context.Context, span *kv.Selection, scan route.Scan) error {
	rows, err := in.walk(ctx, span, scan, !in.outIsTerminal, func(row kv.Row) (err error) {
		switch {
		case in.json:
			err = in.printRecord(row, scan.KeysOnly)
		case scan.KeysOnly || row.Revision == 0:
			_, err = fmt.Fprintln(in.out, printable(row.Key))
		default:
			_, err = fmt.Fprintf(in.out, "%s\t%s\n", printable(row.Key), printable(string(row.Value)))
		}
		return err
	})
	if err != nil && rows > 0 {
		return fmt.Errorf("the output is incomplete: %w", err)
	}
	return err
}

// walk visits the rows of a span, and returns how many it visited.
func (in *invocation) walk(ctx context.Context, span *kv.Selection, scan route.Scan, withProgress bool,
	visit func(kv.Row) error,
) (int64, error) {
	scan.Prefix = span.Prefix
	var err error
	if scan.Span, err = in.spanOf(ctx, span, scan); err != nil {
		return 0, err
	}
	var rows atomic.Int64
	if withProgress {
		defer in.showProgress(func() string { return "read " + count(rows.Load(), "key") })()
	}
	for page, err := range in.session.Scan(ctx, scan) {
		if err != nil {
			return rows.Load(), err
		}
		for row := range page.Rows.All() {
			if err := visit(row); err != nil {
				return rows.Load(), err
			}
			rows.Add(1)
		}
	}
	return rows.Load(), nil
}
