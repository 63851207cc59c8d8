package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/internal/record"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rebalance/trial"
)

// schemePlan is the flags of 'plan --scheme'.
type schemePlan struct {
	spec  kv.KeyspaceSpec
	keys  string
	nodes int
}

func (p *schemePlan) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&p.spec.Scheme, "scheme", "", "compare the keyspace's layout with that of a `SCHEME`: range, hash or ring")
	flags.IntVar(&p.spec.Buckets, "buckets", 0, fmt.Sprintf("with --scheme hash, suppose `N` buckets (default %d)", kv.DefaultBuckets))
	flags.StringVar(&p.spec.Separator, "separator", "", "with --scheme hash or ring, hash each key only up to its first `TEXT`")
	flags.StringVar(&p.keys, "keys", "", "with --scheme, use no cluster, but a `FILE` of keys or records, one a line; - is standard input")
	flags.IntVar(&p.nodes, "nodes", 3, "with --keys, suppose `N` nodes")
}

// check refuses flags that do not fit together.
func (p *schemePlan) check(given func(flag string) bool) error {
	for _, need := range [][2]string{{"buckets", "scheme"}, {"separator", "scheme"}, {"keys", "scheme"}, {"nodes", "keys"}} {
		if given(need[0]) && !given(need[1]) {
			return kv.Errorf(kv.Invalid, "--%s needs --%s", need[0], need[1])
		}
	}
	for _, clash := range [][2]string{{"scheme", "add-node"}, {"scheme", "lose"}, {"scheme", "limit"}, {"keys", "keyspace"}} {
		if given(clash[0]) && given(clash[1]) {
			return kv.Errorf(kv.Invalid, "--%s and --%s do not go together: give one", clash[0], clash[1])
		}
	}
	switch {
	case !given("scheme"):
		return nil
	case given("buckets") && p.spec.Buckets == 0:
		return kv.Errorf(kv.Invalid, "--buckets is 0: give 1 to %d, or leave it out", kv.MaxPartitions)
	case given("separator") && p.spec.Separator == "":
		return kv.Errorf(kv.Invalid, "--separator is empty: give one, such as /, or leave it out")
	case given("keys") && p.keys == "":
		return kv.Errorf(kv.Invalid, "--keys is empty: name a file, or - for standard input")
	}
	return p.spec.CheckScheme()
}

func (p *schemePlan) run(ctx context.Context, in *invocation) error {
	try := p.tryLive
	if p.keys != "" {
		try = p.tryFile
	}
	t, err := try(ctx, in)
	if err != nil {
		return err
	}
	if in.json {
		return printJSON(in.out, t.Finish())
	}
	return printTrial(in.out, t.Finish())
}

func (p *schemePlan) tryLive(ctx context.Context, in *invocation) (*trial.Trial, error) {
	// The samples come first, or the scan below would be among them.
	_, samples, err := in.admin.Samples(ctx)
	if err != nil {
		return nil, err
	}
	view, keyspace, err := in.admin.ViewOf(ctx, in.keyspace)
	if err != nil {
		return nil, err
	}
	t, err := trial.Live(&view, keyspace, samples, p.spec)
	if err != nil {
		return nil, err
	}
	var read atomic.Int64
	defer in.showProgress(func() string { return "read " + admin.Count(read.Load(), "key") })()
	err = in.session.In(ctx).Walk(keyspace, func(page kv.Rows) error {
		for row := range page.All() {
			read.Add(1)
			t.Add(row.Key, len(row.Value))
		}
		return nil
	})
	return t, err
}

func (p *schemePlan) tryFile(ctx context.Context, in *invocation) (*trial.Trial, error) {
	t, err := trial.Supposed(p.nodes, p.spec)
	if err != nil {
		return nil, err
	}
	source, done, err := in.openInput(p.keys, "keys")
	if err != nil {
		return nil, err
	}
	defer done()
	return interruptible(ctx, func() (*trial.Trial, error) { return t, visitKeys(source, t.Add) })
}

// visitKeys visits records, if the first line is one, and otherwise takes each line for a key with no value.
func visitKeys(source io.Reader, visit func(key string, valueBytes int)) error {
	var head bytes.Buffer
	first, err := record.NewLines(io.TeeReader(source, &head), record.MaxLineBytes).Next()
	if errors.Is(err, io.EOF) {
		return errors.New("there are no keys: give one a line, or the records of 'rangekv export'")
	}
	source = io.MultiReader(&head, source)
	var rows rowReader = keyLines{record.NewLines(source, kv.MaxKeyBytes)}
	if bytes.HasPrefix(bytes.TrimSpace(first), []byte("{")) && bytes.Contains(first, []byte(`"key`)) {
		rows = record.NewReader(source)
	}
	for {
		row, err := rows.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("line %d: %w", rows.Line(), err)
		}
		visit(row.Key, len(row.Value))
	}
}

type keyLines struct{ *record.Lines }

func (l keyLines) Next() (kv.Row, error) {
	line, err := l.Lines.Next()
	return kv.Row{Key: string(line)}, err
}
