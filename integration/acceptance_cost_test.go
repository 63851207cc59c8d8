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

func (f *fixture) awaitAsleep() {
	f.t.Helper()
	f.await("every replica to sleep", func() bool { return f.metric("rangekv_awake_replicas", f.Nodes...) < float64(len(f.Nodes)) })
}

func (f *fixture) measureIdle() idleCost {
	f.t.Helper()
	settling, span := scaled(3*time.Second), scaled(10*time.Second)
	mean := func(name string) float64 { return f.metric(name, f.Nodes...) / float64(len(f.Nodes)) }
	f.awaitAsleep()
	time.Sleep(settling)
	before, started := mean("process_cpu_seconds_total"), time.Now()
	time.Sleep(span)
	return idleCost{
		cores:         (mean("process_cpu_seconds_total") - before) / time.Since(started).Seconds(),
		residentBytes: mean("process_resident_memory_bytes"),
		heapBytes:     mean("go_memstats_heap_inuse_bytes"),
	}
}

// idleLimit, in percent of a core, is loose. It catches work done for each idle peer.
const idleLimit = 10

func TestAcceptanceTheCostOfAnIdleNode(t *testing.T) {
	for _, nodes := range []int{3, 9} {
		t.Run(fmt.Sprint(nodes, " nodes"), func(t *testing.T) {
			cost := startClusterOf(t, nodes).measureIdle()
			t.Logf("each node: %v", cost)
			atMost(t, "its percentage of a core", 100*cost.cores, idleLimit)
		})
	}
}
