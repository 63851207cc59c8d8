//go:build acceptance

package integration

import (
	"bytes"
	"context"
	"fmt"
	"testing"

	"github.com/rangekv/rangekv/client"
	"github.com/rangekv/rangekv/integration/cluster"
	"github.com/rangekv/rangekv/internal/bench"
)

// onlyAt does an action at one key, whichever the generator has chosen.
func onlyAt(key string, do action) action {
	return func(ctx context.Context, _ string, value []byte) error { return do(ctx, key, value) }
}

func TestAcceptanceGrowthOneKeyTakesEveryWrite(t *testing.T) {
	f, config := startCluster(t), workload("puts")
	config.Zipf = 0
	compare := func(what, key string, write action) {
		must(t, bench.Load(f.ctx, insteadOfPuts(write), config, nil))
		rates := medians(f.gauge(insteadOfPuts(onlyAt(key, write)), config), f.gauge(insteadOfPuts(write), config))
		keepsUp(t, fmt.Sprintf("%s of one key against %d", what, config.Keys), rates[0], rates[1], 1)
	}
	compare("puts", "value", f.store().Put)
	compare("increments", "total", func(ctx context.Context, key string, _ []byte) error {
		_, err := f.client.Incr(ctx, "count/"+key, 1)
		return err
	})
}

// awaitCheckpoint returns once every node has made a checkpoint that began after the call.
func (f *fixture) awaitCheckpoint() {
	f.t.Helper()
	made := func(node *cluster.Node) float64 {
		count, err := node.Metric(f.ctx, "rangekv_job_duration_seconds_count", `lane="checkpoint"`)
		must(f.t, err)
		return count
	}
	before := map[*cluster.Node]float64{}
	for _, node := range f.Nodes {
		before[node] = made(node)
	}
	for _, node := range f.Nodes {
		// The first to end may have been under way.
		f.await("a checkpoint", func() bool { return made(node) >= before[node]+2 })
	}
}

func TestAcceptanceGrowthOneKeyIsReadUnderAMillionVersions(t *testing.T) {
	const key = "key"
	// No version is collected, and the key's gets go the same way throughout.
	f, pile := startCluster(t, "history=1h", "rebalance.paused=true"), workload("puts")
	pile.Keys = scaled(1_000_000)
	oldest, newest := noise(int(pile.ValueBytes)), bytes.Repeat([]byte("n"), int(pile.ValueBytes))
	revision, err := f.client.Put(f.ctx, key, oldest)
	must(t, err)
	gets := func(want []byte, options ...client.ReadOption) gauge {
		return f.gauge(insteadOfPuts(func(ctx context.Context, _ string, _ []byte) error {
			item, err := f.client.Get(ctx, key, options...)
			if err == nil && !bytes.Equal(item.Value, want) {
				return fmt.Errorf("got the wrong version, of revision %d", item.Revision)
			}
			return err
		}), workload("puts"))
	}
	measure := func() []float64 {
		f.put(key, string(newest))
		// Both times the old version is to come from the engine, and not from the buffer.
		f.awaitCheckpoint()
		return medians(gets(newest), gets(oldest, client.At(revision)))
	}

	before := measure()
	must(t, bench.Load(f.ctx, insteadOfPuts(onlyAt(key, f.store().Put)), pile, nil))
	after := measure()
	for i, version := range []string{"newest", "oldest"} {
		keepsUp(t, fmt.Sprintf("gets of the %s version, after %d more against before", version, pile.Keys), after[i], before[i], unchanged)
	}
}
