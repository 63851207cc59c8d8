package client_test

import (
	"errors"
	"math"
	"testing"

	"github.com/rangekv/rangekv/client"
	"github.com/rangekv/rangekv/internal/devcluster"
	"github.com/rangekv/rangekv/kv"
)

func TestAtReadsThePast(t *testing.T) {
	c, ctx := fresh(t, "b"), t.Context()
	first := put(t, c, "a", "1")
	both := put(t, c, "b", "1")
	second := put(t, c, "a", "2")
	must(t, c.Delete(ctx, "b"))

	wantError(t, errOf(c.Get(ctx, "a", client.At(first-1))), client.ErrNotFound)
	wantValue(t, c, "a", "1", client.At(first))
	wantValue(t, c, "a", "1", client.At(second-1))
	wantValue(t, c, "a", "2", client.At(second))
	wantScan(t, c, "a=1", client.Span{}, client.At(first))
	wantScan(t, c, "b=1 a=1", client.Span{}, client.At(both), client.Reverse())
	wantScan(t, c, "a=2", client.Span{})

	future := client.At(math.MaxInt64)
	wantError(t, errOf(c.Get(ctx, "a", future)), client.ErrInvalid, "future")
	wantError(t, errOf(collect(c.Scan(ctx, client.Span{}, future))), client.ErrInvalid, "future")
}

// withHistory returns a client of a cluster of its own, split at "b".
func withHistory(t *testing.T, history string) *client.Client {
	t.Helper()
	cluster, err := devcluster.Start(t.Context(), devcluster.Config{Dir: t.TempDir(), Nodes: 1})
	must(t, err)
	t.Cleanup(func() { must(t, cluster.Stop()) })
	a := operator(t, cluster.Addrs())
	must(t, a.Configure(t.Context(), "history", history))
	must(t, a.Split(t.Context(), kv.Default, "b"))
	return dial(t, cluster.Addrs())
}

func TestASlowScanIsOneSnapshotPastTheHistory(t *testing.T) {
	// The witness has no reader, later writes and a longer history. Once it has
	// collected, only the scan can have kept the other from doing so.
	c, witness := withHistory(t, "2s"), withHistory(t, "4s")
	awaitGone := func(c *client.Client, revision client.Revision) {
		await(t, "old versions to go", func() bool {
			return errors.Is(errOf(c.Get(t.Context(), "b", client.At(revision))), client.ErrHistoryGone)
		})
	}
	put(t, c, "a", "old")
	put(t, c, "b", "old")
	old := put(t, c, "c", "old")

	var got string
	for item, err := range c.Scan(t.Context(), client.Span{}) {
		must(t, err)
		if got += " " + item.Key + "=" + string(item.Value); item.Key == "a" {
			put(t, c, "b", "new")
			put(t, c, "bb", "new")
			must(t, c.Delete(t.Context(), "c"))
			witnessed := put(t, witness, "b", "old")
			put(t, witness, "b", "new")
			awaitGone(witness, witnessed)
		}
	}
	if want := " a=old b=old c=old"; got != want {
		t.Errorf("the scan gave%s, want%s", got, want)
	}

	awaitGone(c, old)
	wantError(t, errOf(collect(c.Scan(t.Context(), client.Span{Start: "b"}, client.At(old)))), client.ErrHistoryGone)
	wantScan(t, c, "a=old b=new bb=new", client.Span{})
}
