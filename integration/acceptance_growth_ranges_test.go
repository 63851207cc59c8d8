//go:build acceptance

package integration

import (
	"cmp"
	"fmt"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rangekv/rangekv/integration/cluster"
)

func TestAcceptanceGrowthLoadOverAThousandRanges(t *testing.T) {
	cutInto := func(ranges int) *fixture {
		f, config := startCluster(t), workload("puts")
		f.split(f.fill(config.Keys, config.ValueBytes).boundaries(ranges)...)
		return f
	}
	many, few := cutInto(scaled(1000)), cutInto(3)
	for _, work := range []struct{ name, what string }{{"puts", "puts"}, {"a", "50/50"}, {"c", "gets"}} {
		config := workload(work.name)
		config.Zipf = 0
		rates := medians(many.gauge(many.store(), config), few.gauge(few.store(), config))
		keepsUp(t, fmt.Sprintf("uniform %s over %d ranges against %d", work.what, many.userRanges(), few.userRanges()), rates[0], rates[1], 0.5)
	}
}

func TestAcceptanceGrowthTenThousandIdleRanges(t *testing.T) {
	f := startCluster(t)
	empty := f.measureIdle()
	// Each key is in a range of its own.
	keys := make([]string, scaled(10_000))
	for i := range keys {
		keys[i] = fmt.Sprintf("key%06d", i)
	}
	started := time.Now()
	f.split(keys[1:]...)
	t.Logf("splitting into %d ranges took %.1f s", len(keys), time.Since(started).Seconds())
	if got := f.userRanges(); got != len(keys) {
		t.Fatalf("there are %d ranges", got)
	}

	full, n := f.measureIdle(), float64(len(keys))
	t.Logf("an idle node with one range: %v; with %d: %v", empty, len(keys), full)
	t.Logf("an idle replica: %.2f µs of CPU a second, %.1f KiB of heap", 1e6*(full.cores-empty.cores)/n, (full.heapBytes-empty.heapBytes)/n/1024)
	atMost(t, "an idle node's percentage of a core", 100*full.cores, 2)
	atMost(t, "an idle replica's resident KiB", (full.residentBytes-empty.residentBytes)/n/1024, 30)

	// The time after the kill includes this much work.
	started = time.Now()
	f.putAll(keys)
	t.Logf("a write to every range, with all nodes up: %d ms", time.Since(started).Milliseconds())
	f.awaitAsleep()
	led := func(node *cluster.Node) float64 { return f.metric("rangekv_leaders", node) }
	victim := slices.MaxFunc(f.Nodes, func(a, b *cluster.Node) int { return cmp.Compare(led(a), led(b)) })
	what := fmt.Sprintf("from kill -9 of the leader of %.0f ranges until every range had taken a write", led(victim))
	started = time.Now()
	victim.Kill()
	f.putAll(keys)
	within(t, what, time.Since(started), 2*time.Second)

	started = time.Now()
	f.restart(victim)
	within(t, "from its restart until it was ready", time.Since(started), 5*time.Second)
	t.Logf("it then had %.0f MiB resident", f.metric("process_resident_memory_bytes", victim)/mebibyte)
	f.awaitWhole()
	f.check()
}

// putAll writes each key once, many at a time.
func (f *fixture) putAll(keys []string) {
	f.t.Helper()
	var group errgroup.Group
	group.SetLimit(1024)
	for _, key := range keys {
		group.Go(func() error {
			_, err := f.client.Put(f.ctx, key, []byte("value"))
			return err
		})
	}
	must(f.t, group.Wait())
}
