//go:build acceptance

package integration

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/rangekv/rangekv/internal/bench"
	"github.com/rangekv/rangekv/kv"
)

const sentBytes = "rangekv_snapshot_sent_bytes_total"

func restFor(span time.Duration) func() { return func() { time.Sleep(span) } }

func TestAcceptanceAPlacedSplitSendsOnlyTheChild(t *testing.T) {
	const valueBytes = 4 << 10
	f := startClusterOf(t, 4, "rebalance.paused=true", "range.max_bytes=1GiB")
	l := f.fill(scaled(256*mebibyte/valueBytes), valueBytes)
	f.awaitStill()
	longestWrite := func(seconds []bench.Result) (longest time.Duration) {
		for _, s := range seconds {
			longest = max(longest, s.Kinds["put"].Max)
		}
		return longest
	}
	// The popular keys are scattered, so both halves are written.
	t.Logf("the longest write at rest: %d ms", longestWrite(l.during(lightRate, restFor(5*time.Second))).Milliseconds())

	middle, parent, before := l.boundaries(2)[0], f.survey().Ranges[1], f.metric(sentBytes, f.Nodes...)
	target := f.outsider(middle)
	seconds := l.during(lightRate, func() {
		started := time.Now()
		must(t, f.admin.SplitTo(f.ctx, kv.Default, middle, target, nil))
		t.Logf("the split took %d ms", time.Since(started).Milliseconds())
		f.awaitNoObsolete()
	})
	f.awaitWhole()
	child, sent := f.survey().Ranges[2], f.metric(sentBytes, f.Nodes...)-before
	t.Logf("the range had %d MiB, the child has %d MiB, and %.1f MiB were sent", parent.Bytes/mebibyte, child.Bytes/mebibyte, sent/mebibyte)
	// The allowance is for old versions, framing and the catch-up log.
	atMost(t, "bytes sent over the child's", sent/float64(child.Bytes), 1.1)
	if child.Leader != target || sent < 0.95*float64(child.Bytes) {
		t.Errorf("want node %d to have been sent the child, and to lead it: %+v", target, child.Route)
	}
	within(t, "the longest write during the split", longestWrite(seconds), 50*time.Millisecond)
	l.audit()
}

func TestAcceptanceANewNodeTakesItsShareAndNoMore(t *testing.T) {
	const nodes, ranges, valueBytes = 4, 32, 1 << 10
	data := scaled(256 * mebibyte)
	// A copy carries old versions too, which are not among the stored bytes that it is measured against.
	f := startClusterOf(t, nodes, "history=1s", fmt.Sprint("range.max_bytes=", 2*data/ranges))
	l := f.fill(data/valueBytes, valueBytes)
	l.config.Workload = "b"
	f.split(l.boundaries(ranges)...)
	f.awaitStill()

	var peak float64
	for _, s := range l.during(0, restFor(5*time.Second)) {
		peak = max(peak, s.PerSecond)
	}
	rate := int(peak / 2)
	l.during(rate, func() { f.awaitStill() })
	resting, _ := p99s(l.during(rate, restFor(5*time.Second)))

	before := f.metric(sentBytes, f.Nodes...)
	var took time.Duration
	seconds := l.during(rate, func() {
		started := time.Now()
		f.awaitReplicasOn(f.addNode())
		took = f.awaitStill().Sub(started)
	})
	// The seconds spent in seeing that it was over would flatter the figure.
	moving, worst := p99s(seconds[:min(int(took/time.Second)+1, len(seconds))])

	survey, moved := f.survey(), f.metric(sentBytes, f.Nodes...)-before
	var stored, largest, furthest float64
	for _, r := range survey.Ranges {
		stored, largest = stored+float64(r.Bytes)*float64(len(r.Replicas)), max(largest, float64(r.Bytes))
	}
	share := stored / (nodes + 1)
	for _, node := range survey.Nodes {
		furthest = max(furthest, math.Abs(float64(node.Bytes)-share))
	}
	t.Logf("%d to %d nodes, with %.0f MiB stored in %d ranges: %.0f MiB moved in %.1f s",
		nodes, nodes+1, stored/mebibyte, len(survey.Ranges)-1, moved/mebibyte, took.Seconds())
	atMost(t, "bytes moved over one node's share", moved/share, 1.2)
	atMost(t, "the furthest that a node is from its share, in percent", 100*furthest/share, max(10, 100*largest/share))
	t.Logf("at %d operations a second, half of peak, a second's p99 averages %v at rest and %v meanwhile, and is at worst %v",
		rate, resting, moving, worst)
	atMost(t, "p99 over its resting value", float64(moving)/float64(resting), 2)
	if t.Failed() {
		f.logEvents()
	}
	l.audit()
}

func p99s(seconds []bench.Result) (mean, worst time.Duration) {
	for _, s := range seconds {
		mean, worst = mean+s.P99/time.Duration(len(seconds)), max(worst, s.P99)
	}
	return mean, worst
}
