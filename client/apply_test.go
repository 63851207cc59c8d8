package client_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/rangekv/rangekv/client"
)

// onEachLayout runs a test on one range, and on a range for each of the keys a to d.
func onEachLayout(t *testing.T, test func(*testing.T, *client.Client)) {
	t.Helper()
	t.Run("one range", func(t *testing.T) { test(t, fresh(t)) })
	t.Run("four ranges", func(t *testing.T) { test(t, fresh(t, "b", "c", "d")) })
}

func wantAll(t *testing.T, c *client.Client, want string, options ...client.ReadOption) {
	t.Helper()
	if got, err := collect(c.Scan(t.Context(), client.Span{}, options...)); err != nil || got != want {
		t.Errorf("the keyspace holds %q, %v; want %q", got, err, want)
	}
}

func values(items []client.Item) string {
	var all []string
	for _, item := range items {
		all = append(all, string(item.Value))
	}
	return strings.Join(all, ",")
}

func TestApplyRunsInOrderAtOneRevision(t *testing.T) {
	onEachLayout(t, func(t *testing.T, c *client.Client) {
		put(t, c, "b", "old")
		before := put(t, c, "d", "5")
		result, err := c.Apply(t.Context(), client.If("d", client.IfRevision(before)),
			client.Get("b"), client.Put("a", []byte("1"), client.IfAbsent()), client.Delete("b"), client.Get("b"),
			client.Incr("d", 2), client.Incr("d", 3), client.Get("a"))
		must(t, err)
		if got, want := values(result.Items), "old,,,,7,10,1"; got != want {
			t.Errorf("the results are %q, want %q", got, want)
		}
		wantAll(t, c, "b=old d=5", client.At(result.Revision-1))
		wantAll(t, c, "a=1 d=10", client.At(result.Revision))
	})
}

func TestApplyThatFailsChangesNothingAndNamesTheOperation(t *testing.T) {
	onEachLayout(t, func(t *testing.T, c *client.Client) {
		put(t, c, "c", "text")
		put(t, c, "d", "1")
		for _, failure := range []struct {
			op   client.Op
			want error
			name string
		}{
			{client.If("c", client.IfAbsent()), client.ErrConditionFailed, "condition 1"},
			{client.Incr("c", 1), client.ErrNotCounter, "operation 2"},
			{client.Incr("d", math.MaxInt64), client.ErrOverflow, "operation 2"},
			{client.Put("", nil), client.ErrInvalid, "operation 2"},
			{client.Put("b", nil, client.TTL(0)), client.ErrInvalid, "operation 2"},
			{client.Put("b", make([]byte, 8<<20+1)), client.ErrTooLarge, "operation 2"},
			{client.DeleteSpan(client.Span{Start: "b"}), client.ErrInvalid, "unbounded"},
			{client.Get("b").In("nowhere"), client.ErrNoKeyspace, "operation 2"},
		} {
			_, err := c.Apply(t.Context(), client.Put("a", []byte("x")), failure.op, client.Put("e", []byte("x")))
			wantError(t, err, failure.want, failure.name)
			wantAll(t, c, "c=text d=1")
		}
	})
}

func TestApplyCrossesKeyspaces(t *testing.T) {
	c, other := fresh(t), newKeyspace(t)
	result, err := c.Apply(t.Context(), client.Put("here", []byte("1")), client.Put("there", []byte("2")).In(other))
	must(t, err)
	wantAll(t, c, "here=1", client.At(result.Revision))
	wantAll(t, c.Keyspace(other), "there=2", client.At(result.Revision))
	wantAll(t, c.Keyspace(other), "", client.At(result.Revision-1))
}

func TestGetManyKeepsTheOrderOfItsKeys(t *testing.T) {
	onEachLayout(t, func(t *testing.T, c *client.Client) {
		first := put(t, c, "a", "1")
		put(t, c, "d", "4")
		keys := []string{"d", "b", "a", "d"}
		now, err := c.GetMany(t.Context(), keys)
		must(t, err)
		past, err := c.GetMany(t.Context(), keys, client.At(first))
		must(t, err)
		if got := values(now) + " " + values(past); got != "4,,1,4 ,,1," || now[1].Revision != 0 || now[2].Revision != first {
			t.Errorf("got %+v, and in the past %+v", now, past)
		}
	})
}

func TestDeleteSpanHidesOnlyWhatWasThere(t *testing.T) {
	onEachLayout(t, func(t *testing.T, c *client.Client) {
		for i, key := range []string{"a", "b", "b1", "c", "d"} {
			put(t, c, key, fmt.Sprint(i))
		}
		result, err := c.Apply(t.Context(), client.DeleteSpan(client.Span{Start: "b", End: "d"}), client.Put("b1", []byte("new")))
		must(t, err)
		wantError(t, errOf(c.Get(t.Context(), "b")), client.ErrNotFound)
		put(t, c, "c", "later")
		wantAll(t, c, "a=0 b1=new c=later d=4")
		wantAll(t, c, "a=0 b=1 b1=2 c=3 d=4", client.At(result.Revision-1))
		must(t, errOf(c.Apply(t.Context(), client.DeleteUnbounded(client.Span{}))))
		wantAll(t, c, "")
	})
}

func TestFoldListsASubtreeAsOneItem(t *testing.T) {
	c := fresh(t, "p/a/2", "p/b")
	for _, key := range []string{"p/a/1", "p/a/2", "p/a/3/x", "p/b", "p/c/1", "q"} {
		put(t, c, key, "v")
	}
	for want, options := range map[string][]client.ReadOption{
		"p/a/= p/b=v p/c/=": nil,
		"p/c/= p/b=v p/a/=": {client.Reverse()},
		"p/a/= p/b=v":       {client.Limit(2)},
	} {
		if got, err := collect(c.Scan(t.Context(), client.Prefix("p/"), append(options, client.Fold("p/", "/"))...)); err != nil || got != want {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}
