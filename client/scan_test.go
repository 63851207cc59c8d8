package client_test

import (
	"context"
	"strings"
	"testing"

	"github.com/rangekv/rangekv/client"
)

func wantScan(t *testing.T, c *client.Client, want string, span client.Span, options ...client.ReadOption) {
	t.Helper()
	if got, err := collect(c.Scan(t.Context(), span, options...)); err != nil || got != want {
		t.Errorf("scanning %.40q gave %.200q, %v; want %.200q", span, got, err, want)
	}
}

func TestScansDoNotDependOnBoundaries(t *testing.T) {
	type options = []client.ReadOption
	for name, boundaries := range map[string][]string{"one range": nil, "many, some empty": {"b", "b1", "b2", "c", "x"}} {
		t.Run(name, func(t *testing.T) {
			c := fresh(t, boundaries...)
			wantScan(t, c, "", client.Span{})
			for _, key := range []string{"a", "b", "ba", "c", "d", "deleted"} {
				put(t, c, key, strings.ToUpper(key))
			}
			must(t, c.Delete(t.Context(), "deleted"))
			for _, test := range []struct {
				span    client.Span
				options options
				want    string
			}{
				{client.Span{}, nil, "a=A b=B ba=BA c=C d=D"},
				{client.Span{}, options{client.Reverse()}, "d=D c=C ba=BA b=B a=A"},
				{client.Span{Start: "b", End: "c"}, nil, "b=B ba=BA"},
				{client.Span{Start: "b", End: "c"}, options{client.Reverse()}, "ba=BA b=B"},
				{client.Span{Start: "c"}, nil, "c=C d=D"},
				{client.Span{End: "b"}, options{client.Reverse()}, "a=A"},
				{client.Span{Start: "b", End: "b"}, nil, ""},
				{client.Prefix("b"), nil, "b=B ba=BA"},
				{client.Prefix("z"), nil, ""},
				{client.Prefix(""), options{client.Limit(0), client.KeysOnly()}, "a= b= ba= c= d="},
				{client.Span{}, options{client.Limit(3)}, "a=A b=B ba=BA"},
				{client.Span{}, options{client.Limit(3), client.Reverse()}, "d=D c=C ba=BA"},
				{client.Span{Start: "c"}, options{client.Limit(9)}, "c=C d=D"},
			} {
				wantScan(t, c, test.want, test.span, test.options...)
			}
		})
	}
}

func TestMalformedScansAreRefused(t *testing.T) {
	c, ctx := dial(t, addrs), t.Context()
	wantError(t, errOf(collect(c.Scan(ctx, client.Span{Start: "b", End: "a"}))), client.ErrInvalid, "after its end")
	wantError(t, errOf(collect(c.Scan(ctx, client.Span{}, client.Limit(-1)))), client.ErrInvalid, "negative")
	wantError(t, errOf(collect(c.Scan(ctx, client.Prefix(strings.Repeat("k", 9000))))), client.ErrTooLarge, "9000", "8192")
}

func TestAScanCanBeLeftAndRunAgain(t *testing.T) {
	c := fresh(t, "b")
	put(t, c, "a", "1")
	put(t, c, "b", "1")
	scan := c.Scan(t.Context(), client.Span{}, client.Limit(2))
	for _, err := range scan {
		must(t, err)
		break
	}
	put(t, c, "b", "2")
	if got, err := collect(scan); err != nil || got != "a=1 b=2" {
		t.Errorf("the second run gave %q, %v", got, err)
	}
}

func TestACancelledScanEndsWithOneError(t *testing.T) {
	c := fresh(t, "b", "c")
	for _, key := range []string{"a", "b", "c"} {
		put(t, c, key, "v")
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var errs []error
	for _, err := range c.Scan(ctx, client.Span{}) {
		errs = append(errs, err)
		cancel()
	}
	if len(errs) != 2 || errs[0] != nil {
		t.Fatalf("the scan yielded %v, want one item and one error", errs)
	}
	wantCause(t, errs[1], client.ErrUnavailable, context.Canceled)
}
