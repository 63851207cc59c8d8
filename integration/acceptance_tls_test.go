//go:build acceptance

package integration

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/rangekv/rangekv/client"
	"github.com/rangekv/rangekv/integration/cluster"
	"github.com/rangekv/rangekv/internal/bench"
)

// transfer is what it took to load a data set and to read it back.
type transfer struct {
	loadSeconds, readSeconds, peakMiB float64
}

func TestAcceptanceTLSCostsLittleAndGrowsInStep(t *testing.T) {
	const memoryMiB = 256
	sizes := []int{scaled(100_000), scaled(1_000_000)}
	ways := []string{"plain", "TLS and an admin token", "TLS and a token for one keyspace"}
	took := make([][2]transfer, len(ways))
	for size, keys := range sizes {
		for way, name := range ways {
			t.Run(fmt.Sprint(keys, " keys, ", name), func(t *testing.T) {
				f := startConfigured(t, cluster.Config{Nodes: 3, Secure: way > 0, Flags: []string{"--memory", fmt.Sprint(memoryMiB, "MiB")}}, longPatience)
				if f.found(); way == 2 {
					file := filepath.Join(t.TempDir(), "token")
					f.run("token", "create", "app", "--role", "write", "--keyspace", "default", "--out", file)
					f.client = f.dial(f.Addrs(), client.TokenFile(file))
				}
				took[way][size] = f.loadAndReadBack(keys)
				t.Logf("loaded in %.2f s, read back in %.2f s, a node's peak %.0f MiB", took[way][size].loadSeconds, took[way][size].readSeconds, took[way][size].peakMiB)
			})
		}
	}
	if t.Failed() {
		return
	}
	plain := took[0][1]
	for way := 1; way < len(ways); way++ {
		small, large := took[way][0], took[way][1]
		atMost(t, ways[way]+": the time for ten times the keys, over that for the fewer", (large.loadSeconds+large.readSeconds)/(small.loadSeconds+small.readSeconds), 20)
		atMost(t, ways[way]+": the time, over that without TLS", (large.loadSeconds+large.readSeconds)/(plain.loadSeconds+plain.readSeconds), 1.5)
		atMost(t, ways[way]+": a node's peak MiB, over that without TLS", large.peakMiB/plain.peakMiB, 1.25)
	}
}

// loadAndReadBack puts keys through the fixture's client, and scans them all.
func (f *fixture) loadAndReadBack(keys int) (took transfer) {
	f.t.Helper()
	config := workload("puts")
	config.Keys = keys
	took.peakMiB = f.peakResident(f.background(func() error {
		started, read := time.Now(), 0
		if err := bench.Load(f.ctx, f.store(), config, nil); err != nil {
			return err
		}
		took.loadSeconds, started = time.Since(started).Seconds(), time.Now()
		for item, err := range f.client.Scan(f.ctx, client.Span{}) {
			if read++; err != nil || len(item.Value) != int(config.ValueBytes) {
				return fmt.Errorf("key %d has %d bytes, with the error %w", read, len(item.Value), err)
			}
		}
		if took.readSeconds = time.Since(started).Seconds(); read != keys {
			return fmt.Errorf("read %d keys back, want %d", read, keys)
		}
		return nil
	}))
	return took
}
