//go:build acceptance

package integration

import (
	"fmt"
	"testing"
	"time"
)

func TestAcceptanceGrowthAGracefulRestartOfEachNode(t *testing.T) {
	// The rate leaves room, so that a slow request is the restart's doing and not
	// a queue's. It is fixed, so a stall is charged to all that it holds back.
	const rate, ranges = 5000, 8
	f, config := startCluster(t), workload("a")
	l := f.fill(config.Keys, config.ValueBytes)
	f.split(l.boundaries(ranges)...)
	tr := l.startTraffic(rate)
	tr.advance(1)
	for _, node := range f.Nodes {
		must(t, node.Terminate(f.ctx))
		f.restart(node)
		tr.advance(1)
	}
	tr.stop() // it ends the test if any request has failed
	var longest time.Duration
	var requests int64
	for _, second := range tr.seconds {
		longest, requests = max(longest, second.Max), requests+second.Operations
	}
	t.Logf("the longest request before any restart: %d ms", tr.seconds[0].Max.Milliseconds())
	within(t, fmt.Sprintf("the longest of %d gets and puts, of which none failed", requests), longest, 100*time.Millisecond)
	l.audit()
}
