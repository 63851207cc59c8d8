package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/spf13/cobra"

	"github.com/rangekv/rangekv/internal/access"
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

// maxIndexedInFlight bounds the writes that are transactions. More would only queue, until they time out.
const maxIndexedInFlight = 512

func (in *invocation) importRecords(ctx context.Context, source io.Reader) error {
	// Asked for with the first record, so that a bad file is told of without a cluster.
	lookUp := sync.OnceValues(func() (*kv.Keyspace, error) { return in.admin.FreshKeyspace(ctx, in.keyspace) })
	slots := make(chan struct{}, maxIndexedInFlight)
	// An interrupt lets the writes in flight finish, so that the count is exact.
	loader := newLoader(func(row kv.Row, done func(error)) {
		keyspace, err := lookUp()
		if err != nil {
			done(err)
			return
		}
		// A write that has an index or stripes to keep takes several requests, and so a goroutine.
		inFull := func() {
			reply := in.session.In(context.WithoutCancel(ctx)).Point(&access.Point{Keyspace: in.keyspace, Request: kv.Request{Op: kv.OpPut, Key: row.Key, Value: row.Value, Delta: kv.Until(row.Expires)}})
			done(reply.Err())
		}
		if keyspace.KeepsEntries() {
			slots <- struct{}{}
			go func() {
				inFull()
				<-slots
			}()
			return
		}
		in.session.Go(kv.Request{Op: kv.OpPut, Key: keyspace.Key(row.Key), Value: row.Value, Delta: kv.Until(row.Expires)}, func(reply kv.Reply) {
			if reply.Code == kv.Uncovered {
				go inFull()
			} else {
				done(reply.Err())
			}
		})
	})
	stopProgress := in.showProgress(func() string {
		return fmt.Sprintf("imported %s, %s", count(loader.recordsIn.Load(), "record"), formatSize(loader.bytesIn.Load()))
	})
	err := loader.load(ctx, record.NewReader(source))
	stopProgress()
	if err != nil {
		return err
	}
	records := loader.recordsIn.Load()
	return in.printResult(map[string]int64{"imported": records}, fmt.Sprintf("imported %s", count(records, "record")))
}
