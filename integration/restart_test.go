package integration

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/rangekv/rangekv/client"
	"github.com/rangekv/rangekv/integration/cluster"
)

func TestAllNodesRestartInAnyOrder(t *testing.T) {
	t.Parallel()
	f := startCluster(t)
	f.split(numbered("key", 2), numbered("key", 4))
	var last client.Revision
	for round, order := range [][3]int{{0, 1, 2}, {2, 1, 0}, {1, 0, 2}, {0, 2, 1}, {2, 0, 1}, {1, 2, 0}} {
		revision, err := f.client.Put(f.ctx, numbered("key", round), []byte(fmt.Sprint(order)))
		if err != nil || revision <= last {
			t.Fatalf("after revision %d, a put gave %d, %v", last, revision, err)
		}
		last = revision
		f.Stop()
		// Two must serve without the third, whichever had the last write.
		f.restart(f.Nodes[order[0]], f.Nodes[order[1]])
		f.wantValue(f.client, numbered("key", round), fmt.Sprint(order))
		must(t, f.Nodes[order[2]].Restart(f.ctx))
	}
	if got := f.run("scan", "--count"); got != "6\n" {
		t.Errorf("%q keys are left, want 6", got)
	}
	f.check()
}

func TestSIGTERMHandsLeadershipOver(t *testing.T) {
	t.Parallel()
	// No lease runs out during the test, so only a handover can move a leader.
	f := startCluster(t, "node.lease=30s", "rebalance.paused=true")
	f.split("g", "n")
	leaving := f.oracle()
	for _, key := range []string{"a", "g", "n"} {
		f.lead(key, leaving)
	}
	ranges := float64(len(f.survey().Ranges))

	must(t, leaving.Terminate(f.ctx))
	if led := f.metric("rangekv_leaders", f.except(leaving)...); led != ranges {
		t.Errorf("when it had exited, the others led %v of %v ranges", led, ranges)
	}
	if log := f.log(leaving); strings.Contains(log, "no other node could take") {
		t.Errorf("it logged:\n%s", log)
	}
	f.put("after", "the handover")
}

func TestARollingRestartGivesClientsNoError(t *testing.T) {
	t.Parallel()
	const callers = 8
	f := startCluster(t)
	f.split(numbered("count", 3), numbered("count", 6))
	var counts [callers]int64
	l := f.startLoad(callers, gently, func(caller int) error {
		counts[caller]++
		return wantCount(f.ctx, f.client, numbered("count", caller), counts[caller])
	})
	for _, node := range f.Nodes {
		l.advance(10 * callers)
		must(t, node.Terminate(f.ctx))
		l.advance(10 * callers)
		f.restart(node)
	}
	l.advance(10 * callers)
	l.stop()
	f.check()
}

// wantCount increments a counter, which must then be want, and reads it back.
func wantCount(ctx context.Context, c *client.Client, key string, want int64) error {
	n, err := c.Incr(ctx, key, 1)
	if err != nil {
		return err
	}
	item, err := c.Get(ctx, key)
	if err == nil && (n != want || string(item.Value) != fmt.Sprint(want)) {
		return fmt.Errorf("%s became %d and reads as %s, want %d", key, n, item.Value, want)
	}
	return err
}

func TestAFollowerBehindTheLogIsCaughtUpBySnapshot(t *testing.T) {
	t.Parallel()
	f := startCluster(t, "range.max_bytes=64KiB")
	f.put("deleted", "while it was down")
	behind := f.except(f.leaderOf("key"))[0]
	behind.Kill()
	must(t, f.client.Delete(f.ctx, "deleted"))
	// Overwrites lengthen the log, and leave the range too small to split.
	var value string
	for i := range 100 {
		value = strings.Repeat(numbered("v", i), 4<<10)
		f.put("key", value)
	}
	f.restart(behind)
	f.awaitSnapshot(behind)

	f.lead("key", behind)
	f.wantValue(f.client, "key", value)
	f.wantFailure(exitFault, "deleted", "get", "deleted")
	f.check()
}

func (f *fixture) awaitSnapshot(node *cluster.Node) {
	f.t.Helper()
	f.await("a snapshot", func() bool { return f.metric("rangekv_snapshots_installed_total", node) > 0 })
}
