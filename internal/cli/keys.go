package cli

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/rangekv/rangekv/internal/access"
	"github.com/rangekv/rangekv/internal/record"
	"github.com/rangekv/rangekv/kv"
)

func putCommand() *cobra.Command {
	var ifRevision revisionFlag
	var ifAbsent bool
	var ttl time.Duration
	cmd := &cobra.Command{
		Use:   "put KEY [VALUE]",
		Short: "Set a key, and print the revision of the write",
		Long:  "Set a key, and print the revision of the write. With no VALUE, the value is all of standard input.",
		Args:  argCount(1, 2),
	}
	ifRevision.addAsCondition(cmd)
	cmd.Flags().BoolVar(&ifAbsent, "if-absent", false, "write only if the key does not exist")
	cmd.Flags().Func("ttl", "make the key expire after this `duration`, such as 30s", func(text string) (err error) {
		ttl, err = kv.ParseTTL(text)
		return err
	})
	return clientCommand(cmd, func(ctx context.Context, in *invocation, args []string) (err error) {
		if ifAbsent && ifRevision != 0 {
			return kv.Errorf(kv.Invalid, "--if-absent and --if-revision contradict each other: give one")
		}
		request := ifRevision.conditional(kv.OpPut)
		if request.Delta = int64(ttl); ifAbsent {
			request.Flags = kv.IfRevision
		}
		if len(args) == 2 {
			request.Value = []byte(args[1])
		} else if request.Value, err = in.readValue(ctx, args[0]); err != nil {
			return err
		}
		reply, err := in.doOnKey(ctx, args[0], request)
		if err != nil {
			return err
		}
		if in.json {
			return in.printRecord(kv.Row{Key: args[0], Revision: reply.Revision}, true)
		}
		_, err = fmt.Fprintln(in.out, reply.Revision)
		return err
	})
}

// readValue reads a key's value from standard input.
func (in *invocation) readValue(ctx context.Context, key string) ([]byte, error) {
	if err := kv.CheckKeySize(len(key)); err != nil {
		return nil, err // before anyone types the value
	}
	value, err := interruptible(ctx, func() ([]byte, error) {
		return io.ReadAll(io.LimitReader(in.standardInput("the value"), kv.MaxValueBytes+1))
	})
	if err != nil {
		return nil, err
	}
	if err := kv.CheckValueSize(int64(len(value))); err != nil {
		return nil, fmt.Errorf("stopped reading standard input once %w", err)
	}
	return value, nil
}

func getCommand() *cobra.Command {
	var at revisionFlag
	cmd := &cobra.Command{
		Use:   "get KEY",
		Short: "Print a key's value",
		Long:  "Print the exact bytes of a key's value. A newline is added only on a terminal.",
		Args:  argCount(1, 1),
	}
	at.addAsSnapshot(cmd)
	return clientCommand(cmd, func(ctx context.Context, in *invocation, args []string) error {
		reply, err := in.doOnKey(ctx, args[0], kv.Request{Op: kv.OpGet, Revision: kv.Revision(at)})
		switch {
		case kv.CodeOf(err) == kv.NotFound:
			return fmt.Errorf("%w: %.200q", err, args[0])
		case err != nil:
			return err
		case in.json:
			return in.printRecord(kv.Row{Key: args[0], Value: reply.Value, Revision: reply.Revision}, false)
		case in.outIsTerminal:
			reply.Value = append(reply.Value, '\n')
		}
		_, err = in.out.Write(reply.Value)
		return err
	})
}

func delCommand() *cobra.Command {
	var ifRevision revisionFlag
	var unbounded bool
	cmd := &cobra.Command{Use: "del [KEY]", Short: "Delete a key, if it exists, or a whole span at once", Args: argCount(0, 1)}
	span := addSpanFlags(cmd)
	cmd.Flags().BoolVar(&unbounded, "yes", false, "allow a span that is open at either end")
	ifRevision.addAsCondition(cmd)
	return clientCommand(cmd, func(ctx context.Context, in *invocation, args []string) error {
		switch {
		case len(args) == 0 && ifRevision == 0:
			return in.deleteSpan(ctx, *span, unbounded)
		case len(args) == 0 || *span != kv.Selection{} || unbounded:
			return kv.Errorf(kv.Invalid, "give either a KEY, perhaps with --if-revision, or a span")
		}
		reply, err := in.doOnKey(ctx, args[0], ifRevision.conditional(kv.OpDelete))
		if err != nil || !in.json {
			return err
		}
		return in.printRecord(kv.Row{Key: args[0], Revision: reply.Revision}, true)
	})
}

func (in *invocation) deleteSpan(ctx context.Context, span kv.Selection, unbounded bool) error {
	if err := span.CheckBounded("--yes, or a KEY"); err != nil && !unbounded {
		return err
	}
	outcome, err := in.session.In(ctx).Apply(access.Batch{Keyspace: in.keyspace, Operations: []kv.Operation{{Op: kv.OpErase, Keys: span}}})
	if err != nil || !in.json {
		return err
	}
	return printJSON(in.out, map[string]string{"revision": fmt.Sprint(outcome.Revision)})
}

func incrCommand() *cobra.Command {
	var quiet bool
	cmd := &cobra.Command{
		Use:   "incr KEY [DELTA]",
		Short: "Add to a counter, and print its new value",
		Long: "Add DELTA, or 1, to a counter, and print its new value. DELTA may be negative.\n" +
			"A counter is a signed 64-bit number in decimal text, and a missing one is 0.",
		Args: argCount(1, 2),
	}
	cmd.Flags().BoolVar(&quiet, "quiet", false, "print nothing, which on a striped counter spares reading its stripes")
	return clientCommand(cmd, func(ctx context.Context, in *invocation, args []string) (err error) {
		request := kv.Request{Op: kv.OpIncr, Delta: 1}
		if quiet {
			request.Flags = kv.KeysOnly
		}
		if len(args) == 2 {
			if request.Delta, err = strconv.ParseInt(args[1], 10, 64); err != nil {
				return kv.Errorf(kv.Invalid, "DELTA is %.80q: it must be a signed 64-bit whole number", args[1])
			}
		}
		reply, err := in.doOnKey(ctx, args[0], request)
		if err != nil || quiet {
			return err
		}
		if in.json {
			value := strconv.AppendInt(nil, reply.Number, 10)
			return in.printRecord(kv.Row{Key: args[0], Value: value, Revision: reply.Revision}, false)
		}
		_, err = fmt.Fprintln(in.out, reply.Number)
		return err
	})
}

// doOnKey sends a request for a user key of --keyspace.
func (in *invocation) doOnKey(ctx context.Context, key string, request kv.Request) (kv.Reply, error) {
	if err := kv.CheckKeySize(len(key)); err != nil {
		return kv.Reply{}, err
	}
	request.Key = key
	reply := in.session.In(ctx).Point(&access.Point{Keyspace: in.keyspace, Request: request})
	return reply, reply.Err()
}

func (in *invocation) printRecord(row kv.Row, keysOnly bool) error {
	_, err := in.out.Write(append(record.Append(in.out.AvailableBuffer(), row, keysOnly), '\n'))
	return err
}
