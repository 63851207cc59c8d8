//go:build acceptance

package integration

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/kv"
)

// startRising creates the keyspace "trial", and writes keys to it in rising order.
func (f *fixture) startRising(scheme string, valueBytes int) *load {
	f.t.Helper()
	f.run("keyspace", "create", "trial", "--scheme", scheme)
	keyspace, value := f.client.Keyspace("trial"), make([]byte, valueBytes)
	var last atomic.Int64
	return f.startLoad(64, 0, func(int) error {
		_, err := keyspace.Put(f.ctx, fmt.Sprintf("event/%012d", last.Add(1)), value)
		return err
	})
}

func TestAcceptanceRisingKeysLoadOneNodeUnlessHashed(t *testing.T) {
	for _, scheme := range []string{kv.RangeScheme, kv.HashScheme, kv.RingScheme} {
		t.Run(scheme, func(t *testing.T) {
			f := startClusterOf(t, spreadNodes)
			rising := f.startRising(scheme, 100)
			puts := func() (counts []float64) {
				for _, node := range f.Nodes {
					count, err := node.Metric(f.ctx, "rangekv_requests_total", `op="put"`)
					must(t, err)
					counts = append(counts, count)
				}
				return counts
			}
			// The rebalancer has these seconds to do what it can.
			time.Sleep(8 * time.Second)
			before := puts()
			time.Sleep(5 * time.Second)
			loads, total := puts(), 0.0
			rising.stop()
			for i := range loads {
				loads[i] -= before[i]
				total += loads[i]
			}
			for i := range loads {
				loads[i] *= spreadNodes / total
			}
			t.Logf("of %.0f puts, each node took this many times the mean: %.2f", total, loads)
			if scheme == kv.RangeScheme {
				atMost(t, "the share of all nodes but the busiest", 1-slices.Max(loads)/spreadNodes, 0.1)
			} else {
				atMost(t, "the furthest from the mean", max(slices.Max(loads)-1, 1-slices.Min(loads)), 0.2)
			}
		})
	}
}

func TestAcceptanceANodeJoinsAHashedKeyspaceAsForetold(t *testing.T) {
	for _, scheme := range []string{kv.HashScheme, kv.RingScheme} {
		t.Run(scheme, func(t *testing.T) {
			const nodes = 4
			f := startClusterOf(t, nodes)
			rising := f.startRising(scheme, 512)
			rising.advance(int64(scaled(30_000)))
			rising.stop()
			f.awaitStill()
			var foretold struct{ Bytes float64 }
			must(t, json.Unmarshal([]byte(f.run("plan", "--add-node", "", "--json")), &foretold))

			before, began := f.survey().Ranges, time.Now()
			f.awaitReplicasOn(f.addNode())
			took := f.awaitStill().Sub(began)
			var data, moved float64
			for _, r := range f.survey().Ranges {
				was := before[slices.IndexFunc(before, func(old admin.Range) bool { return old.Span.Contains(r.Span.Start) })]
				if r.Keyspace != "trial" {
					continue
				}
				// Replicas are numbered as they are made, so one that went by way of another node shows.
				arrived := slices.DeleteFunc(r.Voters(), was.VotesOn)
				if added := int(r.LastReplica - was.LastReplica); added != len(arrived) {
					t.Errorf("range %d made %d replicas to gain nodes %v", r.ID, added, arrived)
				}
				data, moved = data+float64(r.Bytes)*float64(len(r.Replicas)), moved+float64(r.Bytes)*float64(len(arrived))
			}
			t.Logf("of %.1f MiB in replicas, %.2f moved in %.1f s, and plan foretold %.2f", data/mebibyte, moved/mebibyte, took.Seconds(), foretold.Bytes/mebibyte)
			atMost(t, "the bytes moved, over the new node's share", moved/(data/(nodes+1)), 1.2)
			atMost(t, "the error of the forecast", math.Abs(foretold.Bytes/moved-1), 0.1)
		})
	}
}
