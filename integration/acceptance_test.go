//go:build acceptance

package integration

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rangekv/rangekv/client"
	"github.com/rangekv/rangekv/integration/cluster"
)

func TestAcceptanceDevServesWithinThreeSeconds(t *testing.T) {
	const limit = 3 * time.Second
	program, dir, addr := binary(t), t.TempDir(), fmt.Sprint("127.0.0.1:", freePorts(t))
	_, port, _ := net.SplitHostPort(addr)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	for i, start := range []string{"fresh", "after SIGTERM", "after kill -9"} {
		started := time.Now()
		dev, err := cluster.StartProcess(filepath.Join(dir, fmt.Sprint(i, ".log")), program, "dev", "--dir", filepath.Join(dir, "data"), "--port", port)
		must(t, err)
		t.Cleanup(dev.Kill)
		must(t, dev.Await(ctx, func(context.Context) error {
			log, err := dev.Log()
			if !strings.Contains(log, "rangekv is serving") {
				return errors.Join(err, errors.New("it has not said that it serves"))
			}
			return nil
		}))
		c, err := client.Dial(ctx, []string{addr})
		must(t, err)
		must(t, errors.Join(wantCount(ctx, c, "starts", int64(i+1)), c.Close()))
		within(t, "dev, "+start+", from start to first write", time.Since(started), limit)
		if i == 0 {
			must(t, dev.Terminate(ctx))
		}
		dev.Kill()
	}
}

func TestAcceptanceWritesResumeWithinASecondOfAKill(t *testing.T) {
	const kills, limit = 5, time.Second
	f := startCluster(t, "rebalance.paused=true")
	for _, withOracle := range []bool{true, false} {
		for range kills {
			victim, what := f.oracle(), "a leader that is the oracle too"
			if !withOracle {
				victim, what = f.except(victim)[0], "a leader that is not the oracle"
			}
			f.lead("key", victim)
			var gap time.Duration
			last := time.Now()
			l := f.startLoad(1, 0, func(int) error {
				_, err := f.client.Put(f.ctx, "key", []byte("value"))
				gap, last = max(gap, time.Since(last)), time.Now()
				return err
			})
			l.advance(100)
			// Kills fall anywhere between two heartbeats.
			time.Sleep(rand.N(100 * time.Millisecond))
			victim.Kill()
			l.advance(100)
			l.stop()
			within(t, "the longest gap in writes around kill -9 of "+what, gap, limit)
			f.restart(victim)
		}
	}
}

func TestAcceptanceAMinuteOfSaturationCausesNoElection(t *testing.T) {
	const callers, keys, span = 1024, 100_000, time.Minute
	// Nothing then moves a leader on purpose.
	f := startCluster(t, "rebalance.paused=true")
	ranges, before := len(f.survey().Ranges), f.metric("rangekv_elections_total", f.Nodes...)
	value := make([]byte, 256)
	var writes atomic.Int64
	l := f.startLoad(callers, 0, func(caller int) error {
		key := numbered("key", rand.IntN(keys))
		if caller%4 == 0 {
			if _, err := f.client.Get(f.ctx, key); !errors.Is(err, client.ErrNotFound) {
				return err
			}
			return nil
		}
		writes.Add(1)
		_, err := f.client.Put(f.ctx, key, value)
		return err
	})
	time.Sleep(span)
	operations := l.stop()
	elections := f.metric("rangekv_elections_total", f.Nodes...) - before
	t.Logf("%d callers for %v: %.0f operations a second, %.0f of them writes; %v elections",
		callers, span, float64(operations)/span.Seconds(), float64(writes.Load())/span.Seconds(), elections)
	if now := len(f.survey().Ranges); elections != 0 {
		t.Errorf("want no election; the ranges went from %d to %d", ranges, now)
	}
}
