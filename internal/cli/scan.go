package cli

import (
	"context"
	"fmt"
	"iter"
	"strconv"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/rangekv/rangekv/internal/access"
	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/internal/route"
	"github.com/rangekv/rangekv/kv"
)

// rowFlags are those of a command that lists rows.
type rowFlags struct {
	route.Scan
	countOnly, explain bool
}

func addRowFlags(cmd *cobra.Command) *rowFlags {
	var f rowFlags
	cmd.Flags().Int64Var(&f.Limit, "limit", 0, "stop after `N` keys; 0 is no limit")
	cmd.Flags().BoolVar(&f.Reverse, "reverse", false, "descend from the end")
	cmd.Flags().BoolVar(&f.KeysOnly, "keys-only", false, "leave the values out")
	cmd.Flags().BoolVar(&f.countOnly, "count", false, "print only the number of keys")
	f.addExplain(cmd)
	(*revisionFlag)(&f.At).addAsSnapshot(cmd)
	return &f
}

func (f *rowFlags) addExplain(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.explain, "explain", false, "first print the snapshot's revision and the fan-out, on standard error")
}

// scan returns what the flags ask for, unless that would be wrong in any keyspace.
func (f *rowFlags) scan() (route.Scan, error) {
	scan := f.Scan
	scan.KeysOnly, scan.Stamped, scan.Span = f.KeysOnly || f.countOnly, f.explain, kv.DefaultKeyspace.Span("", "")
	return scan, scan.Check()
}

func scanCommand() *cobra.Command {
	var after string
	cmd := &cobra.Command{
		Use:   "scan",
		Short: "List keys and values in order, from one snapshot",
		Long: "List keys and values in order, from one snapshot, with a tab between each key and its value.\n" +
			"Whatever is not plain text is quoted; --json gives exact records.",
		Args: spanArgs,
	}
	span, flags := addSpanFlags(cmd), addRowFlags(cmd)
	cmd.Flags().StringVar(&flags.Delimiter, "delimiter", "", "list as one the keys that are alike up to the first `TEXT` after the prefix")
	cmd.Flags().StringVar(&after, "after", "", "go on from the row with this `KEY`, which was the last of a page")
	return clientCommand(cmd, func(ctx context.Context, in *invocation, _ []string) error {
		return in.list(ctx, *span, after, flags)
	})
}

func exportCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "export", Short: "Print records for import, from one snapshot", Args: spanArgs}
	span, flags := addSpanFlags(cmd), new(rowFlags)
	(*revisionFlag)(&flags.At).addAsSnapshot(cmd)
	flags.addExplain(cmd)
	return clientCommand(cmd, func(ctx context.Context, in *invocation, _ []string) error {
		in.json = true
		return in.list(ctx, *span, "", flags)
	})
}

func (in *invocation) list(ctx context.Context, keys kv.Selection, after string, flags *rowFlags) error {
	if _, _, err := keys.Bounds(); err != nil {
		return err
	}
	scan, err := flags.scan()
	if scan.Prefix, scan.Expiries = keys.Prefix, in.json; err != nil {
		return err
	}
	return in.printPages(flags, in.session.In(ctx).Scan(access.Listing{Keyspace: in.keyspace, Keys: keys, After: after, Scan: scan}))
}

func (in *invocation) printPages(flags *rowFlags, pages iter.Seq2[access.Page, error]) error {
	var rows atomic.Int64
	stopProgress := func() {}
	if flags.countOnly || !in.outIsTerminal {
		stopProgress = in.showProgress(func() string { return "read " + admin.Count(rows.Load(), "key") })
	}
	err := in.visitPages(flags.explain, pages, func(row kv.Row) (err error) {
		switch rows.Add(1); {
		case flags.countOnly:
		case in.json:
			err = in.printRecord(row, flags.KeysOnly)
		case flags.KeysOnly || row.Revision == 0:
			_, err = fmt.Fprintln(in.out, printable(row.Key))
		default:
			_, err = fmt.Fprintf(in.out, "%s\t%s\n", printable(row.Key), printable(string(row.Value)))
		}
		return err
	})
	switch stopProgress(); {
	case err == nil && flags.countOnly:
		return in.printResult(map[string]int64{"count": rows.Load()}, strconv.FormatInt(rows.Load(), 10))
	case err != nil && rows.Load() > 0 && !flags.countOnly:
		return fmt.Errorf("the output is incomplete: %w", err)
	}
	return err
}

func (in *invocation) visitPages(explain bool, pages iter.Seq2[access.Page, error], visit func(kv.Row) error) error {
	for page, err := range pages {
		if err != nil {
			return err
		}
		if explain {
			fmt.Fprintf(in.stderr, "revision %d, fan-out %d\n", page.Revision, page.Fanout)
			explain = false
		}
		for row := range page.Rows.All() {
			if err := visit(row); err != nil {
				return err
			}
		}
	}
	return nil
}
