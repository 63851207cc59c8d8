package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/spf13/cobra"

	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/internal/record"
	"github.com/rangekv/rangekv/kv"
)

// maxSplitKeys stops a data file that is piped in by mistake from shredding a keyspace.
const maxSplitKeys = 100_000

func splitCommand() *cobra.Command {
	var to kv.NodeID
	cmd := &cobra.Command{
		Use:   "split KEY...",
		Short: "Make each key the start of a range",
		Long: "Make each key the start of a range, and return when that is done. A key that already is one\n" +
			"is no error. 'split -' reads the keys from standard input, one a line.\n\n" +
			"With --to, a node holds and leads the part from KEY on. It is sent only that part.",
		Args: argCount(1, math.MaxInt),
	}
	cmd.Flags().Var((*nodeFlag)(&to), "to", "the `NODE` that is to hold and lead the part from the one KEY on")
	return clientCommand(cmd, func(ctx context.Context, in *invocation, keys []string) (err error) {
		if slices.Contains(keys, "-") {
			if len(keys) > 1 {
				return kv.Errorf(kv.Invalid, "give keys, or - for standard input, but not both")
			}
			keys, err = interruptible(ctx, func() ([]string, error) { return readKeys(in.standardInput("keys")) })
			if err != nil {
				return err
			}
		}
		keys = slices.Compact(slices.Sorted(slices.Values(keys)))
		if to != 0 && len(keys) > 1 {
			return kv.Errorf(kv.Invalid, "--to places one range: give one key, not %d", len(keys))
		}
		keyspace, err := in.keyspaceOf(ctx, keys...)
		if err != nil {
			return err
		}
		if to != 0 {
			return in.splitTo(ctx, keyspace, keys[0], to)
		}
		stopProgress := in.showProgress(func() string { return "splitting at " + admin.Count(len(keys), "key") })
		err = in.admin.Split(ctx, keyspace, keys...)
		stopProgress()
		if err != nil {
			return err
		}
		return in.printResult(map[string]int{"boundaries": len(keys)}, "split at "+admin.Count(len(keys), "key"))
	})
}

func (in *invocation) splitTo(ctx context.Context, keyspace *kv.Keyspace, key string, to kv.NodeID) error {
	err := in.awaitChange(ctx, func(progress admin.Progress) error { return in.admin.SplitTo(ctx, keyspace, key, to, progress) })
	if err != nil {
		return err
	}
	return in.printResult(map[string]any{"boundaries": 1, "leader": to},
		fmt.Sprintf("split at %s: node %d leads the range from there on", formatKey(key), to))
}

func readKeys(source io.Reader) ([]string, error) {
	var keys []string
	for lines := record.NewLines(source, kv.MaxKeyBytes); len(keys) <= maxSplitKeys; {
		line, err := lines.Next()
		switch {
		case errors.Is(err, io.EOF) && len(keys) == 0:
			return nil, errors.New("standard input has no keys")
		case errors.Is(err, io.EOF):
			return keys, nil
		case err != nil:
			return nil, fmt.Errorf("nothing was split: line %d: %w", lines.Line(), err)
		case len(bytes.Trim(line, " \t")) < len(line):
			return nil, fmt.Errorf("nothing was split: line %d: %.80q starts or ends with white space: "+
				"remove it or, if it is meant, give the key as an argument", lines.Line(), line)
		}
		keys = append(keys, string(line))
	}
	return nil, fmt.Errorf("nothing was split: standard input is over the limit of %s", admin.Count(maxSplitKeys, "key"))
}
