package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/rangekv/rangekv/internal/access"
	"github.com/rangekv/rangekv/internal/record"
	"github.com/rangekv/rangekv/kv"
)

func txnCommand() *cobra.Command {
	var at revisionFlag
	cmd := &cobra.Command{
		Use:   "txn [FILE]",
		Short: "Run a transaction, given in JSON",
		Long: "Run the transaction in FILE, or on standard input, and print its results. For example:\n" +
			`  {"if":[{"key":"a","absent":true}],"then":[{"op":"put","key":"a","value":"x"},{"op":"incr","key":"n"}]}` + "\n" +
			"With --at, it may have only gets.",
		Args: argCount(0, 1),
	}
	at.addAsSnapshot(cmd)
	return clientCommand(cmd, func(ctx context.Context, in *invocation, args []string) error {
		path := "-"
		if len(args) > 0 {
			path = args[0]
		}
		source, done, err := in.openInput(path, "the transaction")
		if err != nil {
			return err
		}
		defer done()
		operations, err := interruptible(ctx, func() ([]kv.Operation, error) { return record.ReadTxn(source) })
		if err != nil {
			return err
		}
		outcome, err := in.session.In(ctx).Apply(access.Batch{Keyspace: in.keyspace, Operations: operations, At: kv.Revision(at)})
		if err != nil {
			return err
		}
		_, err = in.out.Write(append(record.AppendResults(nil, operations, outcome.Revision, outcome.Rows), '\n'))
		return err
	})
}
