package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rangekv/rangekv/internal/route"
	"github.com/rangekv/rangekv/kv"
)

// spanFlags choose a span. Together they narrow it.
type spanFlags struct {
	prefix, start, end string
}

func addSpanFlags(cmd *cobra.Command) *spanFlags {
	var span spanFlags
	cmd.Flags().StringVar(&span.prefix, "prefix", "", "only keys that begin with `P`")
	cmd.Flags().StringVar(&span.start, "start", "", "only keys from `KEY` on")
	cmd.Flags().StringVar(&span.end, "end", "", "only keys before `KEY`")
	return &span
}

// spanArgs refuses arguments, for a command that takes only a span.
func spanArgs(_ *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("unexpected argument %.80q: choose keys with --prefix, --start and --end", args[0])
	}
	return nil
}

// check refuses a scan of the span that would be wrong in any keyspace.
func (s *spanFlags) check(scan route.Scan) error {
	for _, scan.Span = range []kv.Span{kv.DefaultKeyspace.Span(s.start, s.end), s.within(kv.DefaultKeyspace)} {
		request := scan.Request()
		if err := request.Check(); err != nil {
			return err
		}
	}
	return nil
}

// within returns the stored span, which is empty if the prefix lies outside the bounds.
func (s *spanFlags) within(keyspace kv.KeyspaceID) kv.Span {
	span := keyspace.Span(s.start, s.end).Intersect(keyspace.Span(s.prefix, kv.PrefixEnd(s.prefix)))
	span.End = max(span.Start, span.End)
	return span
}
