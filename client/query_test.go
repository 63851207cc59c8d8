package client_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rangekv/rangekv/client"
	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/internal/session"
	"github.com/rangekv/rangekv/kv"
)

func (l layout) index(t *testing.T, spec kv.IndexSpec) {
	t.Helper()
	spec.Keyspace = l.name
	must(t, errOf(l.admin.CreateIndex(t.Context(), spec, func(kv.Index) {})))
}

// queried returns the keys that a query yields, separated by spaces.
func queried(t *testing.T, c *client.Client, index string, terms client.Terms, options ...client.ReadOption) string {
	t.Helper()
	var keys []string
	for item, err := range c.Query(t.Context(), index, terms, options...) {
		must(t, err)
		keys = append(keys, item.Key)
	}
	return strings.Join(keys, " ")
}

func wantQuery(t *testing.T, c *client.Client, want, index string, terms client.Terms, options ...client.ReadOption) {
	t.Helper()
	if got := queried(t, c, index, terms, options...); got != want {
		t.Errorf("the index %s gave %q, want %q", index, got, want)
	}
}

// onEachIndex runs a test on an empty hash keyspace, for each kind that its index by_n on n can be.
func onEachIndex(t *testing.T, test func(*testing.T, layout, kv.IndexSpec)) {
	for name, spec := range map[string]kv.IndexSpec{"local": {Local: true}, "global": {}, "unique": {Unique: true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			spec.Name, spec.Field = "by_n", "n"
			test(t, newLayout(t, kv.KeyspaceSpec{Scheme: kv.HashScheme, Buckets: 3}), spec)
		})
	}
}

func TestAQuerySelectsByValueOrBySpan(t *testing.T) {
	onEachIndex(t, func(t *testing.T, l layout, spec kv.IndexSpec) {
		c, ctx := l.Client, t.Context()
		for key, n := range map[string]string{
			"ten": "1e1", "nine": "9", "minus": "-2.5", "text": `"10"`, "word": `"a<b"`, "yes": "true", "null": "null", "list": "[9]",
			"odd": "9007199254740993", "even": "9007199254740992",
		} {
			put(t, c, key, `{"n":`+n+`}`)
		}
		put(t, c, "plain", "n=9")
		l.index(t, spec)

		wantQuery(t, c, "null yes minus nine ten even odd text word", "by_n", client.Between(nil, nil))
		for want, terms := range map[string]client.Terms{
			"ten": client.Equal(10), "text": client.Equal("10"), "word": client.Equal("a<b"), "yes": client.Equal(true),
			"null": client.Equal(nil), "odd": client.Equal(int64(1<<53 + 1)), "": client.Between(9, 9),
			"minus nine": client.Between(nil, 10), "ten even odd": client.Between(9.5, nil), "text word": client.Between(nil, "z"),
		} {
			wantQuery(t, c, want, "by_n", terms)
		}
		wantQuery(t, c, "ten nine", "by_n", client.Between(-3, 11), client.Reverse(), client.Limit(2))
		if got, err := collect(c.Query(ctx, "by_n", client.Equal(9), client.KeysOnly())); got != "nine=" {
			t.Errorf("only the keys gave %q, %v", got, err)
		}

		var before client.Revision
		wantQuery(t, c, "nine", "by_n", client.Equal(9), client.StoreRevision(&before))
		put(t, c, "nine", `{"n":8}`)
		wantQuery(t, c, "", "by_n", client.Equal(9))
		if got, err := collect(c.Query(ctx, "by_n", client.Equal(9), client.At(before))); got != `nine={"n":9}` {
			t.Errorf("the past gave %q, %v", got, err)
		}

		refused := func(terms client.Terms, options ...client.ReadOption) error {
			return errOf(collect(c.Query(ctx, "by_n", terms, options...)))
		}
		wantError(t, refused(client.Equal([]int{9})), client.ErrInvalid, "[]int")
		wantError(t, refused(client.Between(0, math.Inf(1))), client.ErrInvalid, "finite")
		wantError(t, refused(client.Between(10, 9)), client.ErrInvalid, "after its end")
		wantError(t, refused(client.Equal(8), client.Limit(-1)), client.ErrInvalid, "limit")
		wantError(t, refused(client.Equal(8), client.At(math.MaxInt64)), client.ErrInvalid, "future")
	})
}

func TestAnIndexFollowsExpirySplitsAndSpanDeletes(t *testing.T) {
	onEachIndex(t, func(t *testing.T, l layout, spec kv.IndexSpec) {
		c, all := l.Client, client.Between(nil, nil)
		l.index(t, spec)
		for n, key := range strings.Fields("old/1 old/2 old/3 kept") {
			put(t, c, key, fmt.Sprintf(`{"n":%d}`, n))
		}
		l.split(t, "old/2", "kept")
		written, err := c.Put(t.Context(), "brief", []byte(`{"n":4}`), client.TTL(50*time.Millisecond))
		must(t, err)
		wantQuery(t, c, "old/1 old/2 old/3 kept brief", "by_n", all, client.At(written))
		must(t, errOf(c.Apply(t.Context(), client.DeleteSpan(client.Prefix("old/")))))
		wantQuery(t, c, "kept", "by_n", client.Between(0, 4), client.Limit(1))
		await(t, "the key to expire", func() bool { return errors.Is(errOf(c.Get(t.Context(), "brief")), client.ErrNotFound) })
		wantQuery(t, c, "kept", "by_n", all)

		// Even in a unique index, their values are free again.
		put(t, c, "x", `{"n":4}`)
		put(t, c, "y", `{"n":0}`)
		wantQuery(t, c, "y kept x", "by_n", all)
	})
}

func TestAClientFollowsAnIndexThatIsReplaced(t *testing.T) {
	onEachIndex(t, func(t *testing.T, l layout, spec kv.IndexSpec) {
		query := func() error { return errOf(collect(l.Query(t.Context(), "by_n", client.Equal(1)))) }
		drop := func() { must(t, l.admin.DropIndex(t.Context(), kv.IndexSpec{Keyspace: l.name, Name: "by_n"})) }
		put(t, l.Client, "a", `{"n":1,"m":2}`)
		wantError(t, query(), client.ErrNoIndex, "by_n")
		l.index(t, spec)
		put(t, l.Client, "b", `{"n":2,"m":1}`)
		wantQuery(t, l.Client, "a b", "by_n", client.Between(1, nil))

		drop()
		spec.Field = "m"
		l.index(t, spec)
		wantQuery(t, l.Client, "b a", "by_n", client.Between(1, nil))
		drop()
		wantError(t, query(), client.ErrNoIndex, "by_n")
		put(t, l.Client, "c", `{"m":1}`)
	})
}

func TestAQueryFromBeforeAnIndexIsNeverPartial(t *testing.T) {
	onEachIndex(t, func(t *testing.T, l layout, spec kv.IndexSpec) {
		before := put(t, l.Client, "a", `{"n":1}`)
		put(t, l.Client, "a", `{"n":2}`)
		l.index(t, spec)
		got, err := collect(l.Query(t.Context(), "by_n", client.Equal(1), client.At(before)))
		if !spec.Local {
			wantError(t, err, client.ErrIndexNotReady, "not yet built")
		} else if got != `a={"n":1}` {
			t.Errorf("got %q, %v", got, err)
		}
	})
}

func TestAUniqueValueHasOneOwner(t *testing.T) {
	l, ctx := newLayout(t, kv.KeyspaceSpec{Scheme: kv.RangeScheme}), t.Context()
	l.index(t, kv.IndexSpec{Name: "by_n", Field: "n", Unique: true})
	one, two := []byte(`{"n":1}`), []byte(`{"n":2}`)
	errs := make([]error, 8)
	var claims sync.WaitGroup
	for i := range errs {
		claims.Go(func() { errs[i] = errOf(l.Put(ctx, fmt.Sprint(i), one)) })
	}
	claims.Wait()
	owner := queried(t, l.Client, "by_n", client.Equal(1))
	for i, err := range errs {
		if fmt.Sprint(i) == owner {
			must(t, err)
		} else {
			wantError(t, err, client.ErrDuplicate, "by_n", `"`+owner+`"`)
		}
	}

	wantError(t, errOf(l.Apply(ctx, client.Put("a", two), client.Put("b", two))), client.ErrDuplicate)
	wantError(t, l.Txn(ctx, func(tx *client.Txn) error { return tx.Put("a", []byte(`{"n":1.0}`)) }), client.ErrDuplicate)
	wantScan(t, l.Client, owner+"="+string(one), client.Span{})

	must(t, errOf(l.Apply(ctx, client.Put("a", one), client.Put(owner, two))))
	wantQuery(t, l.Client, "a "+owner, "by_n", client.Between(nil, nil))
}

// indexedPeople does what these do:
//
//	rangekv keyspace create people
//	rangekv index create by_age --field age --keyspace people
func indexedPeople(ctx context.Context) {
	s, err := session.New(addrs, session.Options{Timeout: patience})
	check(err)
	defer s.Close()
	a := admin.Admin{Session: s}
	check(errOf(a.CreateKeyspace(ctx, kv.KeyspaceSpec{Name: "people", Scheme: kv.RangeScheme})))
	check(errOf(a.CreateIndex(ctx, kv.IndexSpec{Keyspace: "people", Name: "by_age", Field: "age"}, func(kv.Index) {})))
}
