package cli

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/rangekv/rangekv/internal/record"
	"github.com/rangekv/rangekv/kv"
)

func importCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Write the records of a file, or with - of standard input",
		Long: `Write the records of a file, or with - of standard input. Each line is one record:

  {"key":"a","value":"b"}

Bytes that are not UTF-8 go in key_base64 and value_base64, as export writes them. A revision
is ignored, and of several records for one key the last wins. An import that stops says at which
line, and how many records are in; it is safe to run again.`,
		Args: argCount(1, 1),
	}
	return clientCommand(cmd, func(ctx context.Context, in *invocation, args []string) error {
		var source io.Reader
		if args[0] == "-" {
			source = in.standardInput("records")
		} else {
			file, err := os.Open(args[0])
			if err != nil {
				return badInput(err)
			}
			defer file.Close()
			source = file
		}
		return in.importRecords(ctx, source)
	})
}

func (in *invocation) importRecords(ctx context.Context, source io.Reader) error {
	keyspace, err := in.keyspaceID(ctx)
	if err != nil {
		return err
	}
	// An interrupt lets the writes in flight finish, so that the count is exact.
	loader := newLoader(func(row kv.Row, done func(error)) {
		in.session.Go(kv.Request{Op: kv.OpPut, Key: keyspace.Key(row.Key), Value: row.Value}, func(reply kv.Reply) { done(reply.Err()) })
	})
	stopProgress := in.showProgress(func() string {
		return fmt.Sprintf("imported %s, %s", count(loader.recordsIn.Load(), "record"), formatSize(loader.bytesIn.Load()))
	})
	err = loader.load(ctx, record.NewReader(source))
	stopProgress()
	if err != nil {
		return err
	}
	records := loader.recordsIn.Load()
	return in.printResult(map[string]int64{"imported": records}, fmt.Sprintf("imported %s", count(records, "record")))
}
