package admin_test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/internal/devcluster"
	"github.com/rangekv/rangekv/internal/session"
	"github.com/rangekv/rangekv/kv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T) admin.Admin {
	t.Helper()
	cluster, err := devcluster.Start(t.Context(), devcluster.Config{Dir: t.TempDir(), Nodes: 3})
	must(t, err)
	t.Cleanup(func() { must(t, cluster.Stop()) })
	s, err := session.New(cluster.Addrs(), session.Options{Timeout: time.Minute})
	must(t, err)
	t.Cleanup(s.Close)
	return admin.Admin{Session: s}
}

func TestSplitMakesEveryBoundaryOrNone(t *testing.T) {
	a, ctx := start(t), t.Context()
	wantStarts := func(want []string) {
		t.Helper()
		directory, err := a.Directory(ctx)
		must(t, err)
		var starts []string
		for _, route := range directory[2:] { // after the system range, and the one that starts the keyspace
			starts = append(starts, kv.UserKey(route.Span.Start))
		}
		if !slices.Equal(starts, want) {
			t.Fatalf("the boundaries are %q, want %q", starts, want)
		}
	}
	if err := a.Split(ctx, kv.Default, "a", strings.Repeat("z", kv.MaxKeyBytes+1)); kv.CodeOf(err) != kv.TooLarge {
		t.Errorf("splitting at too long a key: %v", err)
	}
	wantStarts(nil)

	var keys []string
	for i := range 50 {
		keys = append(keys, fmt.Sprintf("key%02d", i))
	}
	must(t, a.Split(ctx, kv.Default, keys[7]))
	must(t, a.Split(ctx, kv.Default, slices.Concat(keys[20:], keys)...))
	wantStarts(keys)

	var checked atomic.Int64
	findings, err := a.Check(ctx, func(int) { checked.Add(1) })
	must(t, err)
	if len(findings) != 6 || checked.Load() != int64(len(keys)+2) {
		t.Errorf("check made %d findings on %d ranges", len(findings), checked.Load())
	}
	for _, finding := range findings {
		if len(finding.Faults) > 0 {
			t.Errorf("%+v", finding)
		}
	}
}

func TestLeadMovesALeaderOrSaysWhyNot(t *testing.T) {
	a, ctx := start(t), t.Context()
	route, err := a.Locate(ctx, kv.Default, "key")
	must(t, err)
	for _, node := range route.Nodes() {
		must(t, a.Lead(ctx, route.ID, node))
		if now, err := a.Locate(ctx, kv.Default, "key"); err != nil || now.Leader != node {
			t.Errorf("node %d leads (%v), want node %d", now.Leader, err, node)
		}
	}
	for why, err := range map[string]error{"no range 99": a.Lead(ctx, 99, 1), "node 9 has no replica": a.Lead(ctx, route.ID, 9)} {
		if kv.CodeOf(err) != kv.Invalid || !strings.Contains(err.Error(), why) {
			t.Errorf("got %v, want %q", err, why)
		}
	}
}
