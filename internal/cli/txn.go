package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/rangekv/rangekv/internal/access"
	"github.com/rangekv/rangekv/internal/record"
	"github.com/rangekv/rangekv/kv"
)

func txnCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "txn [FILE]",
		Short: "Run a transaction, given in JSON",
		Long: "Run the transaction in FILE, or on standard input, and print its results. For example:\n" +
			`  {"if":[{"key":"a","absent":true}],"then":[{"op":"put","key":"a","value":"x"},{"op":"incr","key":"n"}]}`,
		Args: argCount(0, 1),
	}
	return clientCommand(cmd, func(ctx context.Context, in *invocation, args []string) error {
		operations, err := interruptible(ctx, func() ([]kv.Operation, error) {
			if len(args) == 0 || args[0] == "-" {
				return record.ReadTxn(in.standardInput("the transaction"))
			}
			file, err := os.Open(args[0])
			if err != nil {
				return nil, err
			}
			defer file.Close()
			return record.ReadTxn(file)
		})
		if err != nil {
			return err
		}
		outcome, err := in.session.In(ctx).Apply(access.Batch{Keyspace: in.keyspace, Operations: operations})
		if err != nil {
			return err
		}
		_, err = in.out.Write(append(record.AppendResults(nil, operations, outcome.Revision, outcome.Rows), '\n'))
		return err
	})
}
