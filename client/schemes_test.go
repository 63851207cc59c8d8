package client_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rangekv/rangekv/client"
	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/kv"
)

// layout is an empty keyspace, with its client and its operator.
type layout struct {
	*client.Client
	admin admin.Admin
	name  string
}

func newLayout(t *testing.T, spec kv.KeyspaceSpec) layout {
	t.Helper()
	a := operator(t, addrs)
	spec.Name = fmt.Sprint("test", keyspaces.Add(1))
	must(t, errOf(a.CreateKeyspace(t.Context(), spec)))
	return layout{Client: dial(t, addrs).Keyspace(spec.Name), admin: a, name: spec.Name}
}

func (l layout) split(t *testing.T, keys ...string) {
	t.Helper()
	keyspace, err := l.admin.FreshKeyspace(t.Context(), l.name)
	must(t, err)
	must(t, l.admin.Split(t.Context(), keyspace, keys...))
}

func (l layout) setBudget(t *testing.T, partitions int) {
	t.Helper()
	must(t, l.admin.AlterKeyspace(t.Context(), kv.KeyspaceChange{Name: l.name, MaxFanout: &partitions}))
}

func TestPagesAreTheSameOnEveryScheme(t *testing.T) {
	for _, spec := range []kv.KeyspaceSpec{
		{Scheme: kv.RangeScheme}, {Scheme: kv.HashScheme, Buckets: 4}, {Scheme: kv.RingScheme, Separator: "/"},
	} {
		t.Run(spec.Scheme, func(t *testing.T) {
			c := newLayout(t, spec).Client
			for key := range strings.FieldsSeq("d/1 b/2 a c b/1 b/3/x") {
				put(t, c, key, "")
			}
			wantPages := func(want string, span client.Span, options ...client.ReadOption) {
				t.Helper()
				var pages []string
				for last := ""; len(pages) < 10; {
					var keys []string
					for item, err := range c.Scan(t.Context(), span, append(options, client.Limit(2), client.AfterKey(last))...) {
						must(t, err)
						keys, last = append(keys, item.Key), item.Key
					}
					if keys == nil {
						break
					}
					pages = append(pages, strings.Join(keys, " "))
				}
				if got := strings.Join(pages, ", "); got != want {
					t.Errorf("the pages are %q, want %q", got, want)
				}
			}
			wantPages("a b/1, b/2 b/3/x, c d/1", client.Span{})
			wantPages("b/3/x b/2, b/1", client.Prefix("b/"), client.Reverse())
			wantPages("a b/, c d/", client.Span{}, client.Fold("", "/"))
			wantPages("d/ c, b/ a", client.Span{}, client.Fold("", "/"), client.Reverse())
			wantPages("b/1 b/2, b/3/", client.Prefix("b/"), client.Fold("b/", "/"))
		})
	}
}

func TestTheBudgetCountsPartitionsAndNotRanges(t *testing.T) {
	t.Parallel()
	l := newLayout(t, kv.KeyspaceSpec{Scheme: kv.HashScheme, Buckets: 3, Separator: "/", MaxFanout: 3})
	for key := range strings.FieldsSeq("a/1 a/2 a/3 b/1 b/2") {
		put(t, l.Client, key, "")
	}
	l.split(t, "a/2", "a/3", "b/2")
	var fanout int
	if wantScan(t, l.Client, "a/1= a/2= a/3= b/1= b/2=", client.Span{}, client.StoreFanout(&fanout)); fanout != 3 {
		t.Errorf("the whole keyspace has a fan-out of %d, want 3", fanout)
	}

	// A client that is already connected learns of a lower budget, and at once of a higher one.
	l.setBudget(t, 1)
	await(t, "the budget to apply", func() bool { return errOf(collect(l.Scan(t.Context(), client.Span{}))) != nil })
	if wantScan(t, l.Client, "a/1= a/2= a/3=", client.Prefix("a/"), client.StoreFanout(&fanout)); fanout != 1 {
		t.Errorf("one tenant has a fan-out of %d, want 1", fanout)
	}
	l.setBudget(t, 0)
	wantScan(t, l.Client, "b/1= b/2=", client.Prefix("b"))
}

func TestEveryKindOfRequestIsHeldToTheBudget(t *testing.T) {
	l, ctx := newLayout(t, kv.KeyspaceSpec{Scheme: kv.HashScheme, Buckets: 4, MaxFanout: 1}), t.Context()
	l.index(t, kv.IndexSpec{Name: "local", Field: "n", Local: true})
	l.index(t, kv.IndexSpec{Name: "global", Field: "n"})
	put(t, l.Client, "a", `{"n":1}`)
	many := strings.Fields("a b c d e f g h")

	wantError(t, errOf(collect(l.Scan(ctx, client.Span{}))), client.ErrTooWide, "4 partitions", "allows 1", "global index")
	wantError(t, errOf(collect(l.Query(ctx, "local", client.Equal(1)))), client.ErrTooWide, "4 partitions")
	wantError(t, errOf(l.GetMany(ctx, many)), client.ErrTooWide, "fewer keys")
	wantError(t, errOf(l.Apply(ctx, client.DeleteSpan(client.Prefix("a")))), client.ErrTooWide, "4 partitions")
	wantError(t, l.Txn(ctx, func(tx *client.Txn) error { return errOf(collect(tx.Scan(client.Span{}))) }), client.ErrTooWide)
	wantError(t, l.Txn(ctx, func(tx *client.Txn) error {
		for _, key := range many {
			must(t, tx.Delete(key))
		}
		return nil
	}), client.ErrTooWide)
	for _, err := range l.Watch(ctx, client.Span{}, client.Progress()) {
		wantError(t, err, client.ErrTooWide)
		break
	}
	wantScan(t, l.Client, `a={"n":1}`, client.Key("a"))
	wantQuery(t, l.Client, "a", "global", client.Equal(1))
}
