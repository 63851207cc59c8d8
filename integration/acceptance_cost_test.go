//go:build acceptance

package integration

import (
	"fmt"
	"testing"
	"time"
)

// idleCost is a node's mean use of the machine.
type idleCost struct{ cores, residentBytes, heapBytes float64 }

func (c idleCost) String() string {
	return fmt.Sprintf("%.2f%% of a core, %.0f MiB resident, %.0f MiB of heap", 100*c.cores, c.residentBytes/mebibyte, c.heapBytes/mebibyte)
}

func (f *fixture) measureIdle() idleCost {
	f.t.Helper()
	const settling, span = 3 * time.Second, 10 * time.Second
	mean := func(name string) float64 { return f.metric(name, f.Nodes...) / float64(len(f.Nodes)) }
	f.await("every replica to sleep", func() bool { return mean("rangekv_awake_replicas") < 1 })
	time.Sleep(settling)
	before, started := mean("process_cpu_seconds_total"), time.Now()
	time.Sleep(span)
	return idleCost{
		cores:         (mean("process_cpu_seconds_total") - before) / time.Since(started).Seconds(),
		residentBytes: mean("process_resident_memory_bytes"),
		heapBytes:     mean("go_memstats_heap_inuse_bytes"),
	}
}

// idleLimit, in percent of a core, is loose. It catches work done for each idle range or peer.
const idleLimit = 10

func TestAcceptanceTheCostOfAnIdleRange(t *testing.T) {
	ranges := scaled(10_000)
	f := startCluster(t)
	empty := f.measureIdle()
	keys := make([]string, ranges-1)
	for i := range keys {
		keys[i] = fmt.Sprintf("key%06d", i)
	}
	started := time.Now()
	f.split(keys...)
	t.Logf("splitting into %d ranges took %.1f s", ranges, time.Since(started).Seconds())
	if got := f.userRanges(); got != ranges {
		t.Fatalf("there are %d ranges", got)
	}

	full, n := f.measureIdle(), float64(ranges)
	t.Logf("an idle node with one range: %v; with %d: %v", empty, ranges, full)
	t.Logf("an idle replica: %.2f µs of CPU a second, %.1f KiB resident, %.1f KiB of heap",
		1e6*(full.cores-empty.cores)/n, (full.residentBytes-empty.residentBytes)/n/1024, (full.heapBytes-empty.heapBytes)/n/1024)
	atMost(t, "an idle node's percentage of a core", 100*full.cores, idleLimit)

	node := f.oracle()
	node.Kill()
	started = time.Now()
	f.restart(node)
	t.Logf("from a restart after kill -9 until ready: %d ms, with %.0f MiB resident",
		time.Since(started).Milliseconds(), f.metric("process_resident_memory_bytes", node)/mebibyte)
	f.put(keys[len(keys)/2], "served")
	f.awaitWhole()
	f.check()
}

func TestAcceptanceTheCostOfAnIdleNode(t *testing.T) {
	for _, nodes := range []int{3, 9} {
		t.Run(fmt.Sprint(nodes, " nodes"), func(t *testing.T) {
			cost := startClusterOf(t, nodes).measureIdle()
			t.Logf("each node: %v", cost)
			atMost(t, "its percentage of a core", 100*cost.cores, idleLimit)
		})
	}
}
