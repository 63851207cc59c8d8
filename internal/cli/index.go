package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rangekv/rangekv/internal/access"
	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/kv"
)

func indexCommand() *cobra.Command {
	return parentCommand("index", "Create, query, list and drop indexes on a field of JSON values",
		indexCreateCommand(), indexQueryCommand(), indexListCommand(), indexDropCommand())
}

func indexCreateCommand() *cobra.Command {
	var spec kv.IndexSpec
	cmd := &cobra.Command{
		Use:   "create NAME --field F",
		Short: "Build an index, unless it exists",
		Long: "Build an index, and return when that is done. The keyspace serves throughout, and Ctrl-C stops only\n" +
			"the waiting. A value that is not a JSON object, or lacks the field, is stored and not indexed.",
		Args: argCount(1, 1),
	}
	cmd.Flags().StringVar((*string)(&spec.Field), "field", "", "the `FIELD` to index, such as email or address.city")
	cmd.Flags().BoolVar(&spec.Local, "local", false, "keep it with each row's range, so that a write stays in one range and a query asks them all")
	cmd.Flags().BoolVar(&spec.Unique, "unique", false, "refuse a write that would give two keys the same value")
	cobra.CheckErr(cmd.MarkFlagRequired("field"))
	return clientCommand(cmd, func(ctx context.Context, in *invocation, args []string) error {
		spec.Keyspace, spec.Name = in.keyspace, args[0]
		progress := in.followProgress()
		created, err := in.admin.CreateIndex(ctx, spec, func(x kv.Index) {
			if x.State == kv.IndexBuilding && x.Rows > 0 {
				progress.update("indexed " + admin.Count(x.Rows, "row"))
			}
		})
		if progress.stop(); err != nil {
			return err
		}
		return in.printCreated("index "+spec.Name, created)
	})
}

func indexQueryCommand() *cobra.Command {
	var start, end string
	cmd := &cobra.Command{
		Use:   "query NAME [VALUE]",
		Short: "List the keys whose field has a value, or is within bounds",
		Long: "List keys and values in the order of the field and then of keys, from one snapshot. 42 matches both the\n" +
			`number and the string, and '"42"' only the string. Bounds are numbers if all that are given look like them.`,
		Args: argCount(1, 2),
	}
	cmd.Flags().StringVar(&start, "start", "", "only fields from `VALUE` on")
	cmd.Flags().StringVar(&end, "end", "", "only fields before `VALUE`")
	flags := addRowFlags(cmd)
	return clientCommand(cmd, func(ctx context.Context, in *invocation, args []string) error {
		var value *string
		if len(args) == 2 {
			value = &args[1]
		}
		terms, err := kv.ParseQuery(value, start, end)
		if err != nil {
			return err
		}
		scan, err := flags.scan()
		if err != nil {
			return err
		}
		return in.printPages(flags, in.session.In(ctx).Query(access.Query{Keyspace: in.keyspace, Index: args[0], Terms: terms, Scan: scan}))
	})
}

type indexView struct {
	kv.IndexSpec
	State   kv.IndexState `json:"state"`
	Rows    int64         `json:"rows_built,omitempty"`
	Failure string        `json:"failure,omitempty"`
}

func (v indexView) row() string {
	kind, state := "global", string(v.State)
	if v.Local {
		kind = "local"
	} else if v.Unique {
		kind = "unique"
	}
	if v.Failure != "" {
		state += ": " + printable(v.Failure)
	} else if v.Rows > 0 {
		state += ", " + admin.Count(v.Rows, "row") + " so far"
	}
	return fmt.Sprintf("%s\t%s\t%s\t%s", v.Name, printable(string(v.Field)), kind, state)
}

func indexListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List a keyspace's indexes", Args: argCount(0, 0)}
	return clientCommand(cmd, func(ctx context.Context, in *invocation, _ []string) error {
		keyspace, err := in.admin.FreshKeyspace(ctx, in.keyspace)
		if err != nil {
			return err
		}
		var views []indexView
		for _, x := range keyspace.Indexes {
			if x.State != kv.IndexBuilding {
				x.Rows = 0
			}
			views = append(views, indexView{IndexSpec: x.IndexSpec, State: x.State, Rows: x.Rows, Failure: x.Failure})
		}
		return printList(in, views, "NAME\tFIELD\tKIND\tSTATE", indexView.row)
	})
}

func indexDropCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "drop NAME", Short: "Remove an index; its keys stay", Args: argCount(1, 1)}
	return clientCommand(cmd, func(ctx context.Context, in *invocation, args []string) error {
		if err := in.admin.DropIndex(ctx, kv.IndexSpec{Keyspace: in.keyspace, Name: args[0]}); err != nil {
			return err
		}
		return in.printResult(map[string]bool{"dropped": true}, "dropped index "+args[0])
	})
}
