package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rangekv/rangekv/internal/bench"
)

const (
	// A system is quiet while its nodes together use less than this share of
	// a core. Heartbeats alone stay well below it.
	quietShare    = 0.1
	quietWindow   = time.Second
	settleTimeout = time.Minute
	// Other work is worth a warning from this share of a core.
	busyMachineShare = 0.25
)

// takeTurn runs a workload on one system, once every system is quiet. Any
// failed operation fails the turn, since its figures would mislead.
func (c *comparison) takeTurn(ctx context.Context, s system, config bench.Config, connections int, label string) (t turn, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("workload %s on %s: %w", config.Workload, s.name(), err)
		}
	}()
	runtime.GC() // of the last turn's garbage
	if err := c.settle(ctx); err != nil {
		return t, err
	}
	store, disconnect, err := connect(ctx, s, connections)
	if err != nil {
		return t, err
	}
	defer disconnect()

	var used usage
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		t.Result, err = bench.Run(ctx, store, config, nil)
		return errors.Join(err, t.Err())
	})
	group.Go(func() (err error) {
		if err := sleep(ctx, config.Warmup); err != nil {
			return err
		}
		if c.profileDir != "" {
			group.Go(func() error {
				return profile(ctx, c.rangekv, filepath.Join(c.profileDir, config.Workload+"-"+label), config.Duration)
			})
		}
		used, err = c.watchUsage(ctx, config.Duration)
		return err
	})
	if err := group.Wait(); err != nil {
		return t, err
	}
	if t.Operations == 0 {
		return t, errors.New("no operation finished: raise --duration or --rate")
	}
	t.serverCPU = time.Duration(used.systems[s.name()] / t.PerSecond * float64(time.Second))
	t.clientCPU = time.Duration(used.generator / t.PerSecond * float64(time.Second))
	logf("%-6s %-8s %-7s %9s a second, p50 %s, p99 %s", config.Workload, label, s.name(),
		bench.FormatRate(t.PerSecond), bench.FormatLatency(t.P50), bench.FormatLatency(t.P99))
	for name, share := range used.systems {
		if name != s.name() && share >= quietShare {
			logf("warning: %s used %.0f%% of a core during that turn", name, 100*share)
		}
	}
	if used.others >= busyMachineShare {
		logf("warning: other work used %.0f%% of a core during that turn", 100*used.others)
	}
	if t.Missed > 0 {
		logf("warning: %s did not keep the rate, and %d operations never began", s.name(), t.Missed)
	}
	return t, nil
}

// settle waits for compactions and other work that earlier turns left behind.
func (c *comparison) settle(ctx context.Context) error {
	for began := time.Now(); ; {
		used, err := c.watchUsage(ctx, quietWindow)
		if err != nil {
			return err
		}
		name, share := used.busiest()
		if share < quietShare {
			return nil
		}
		if time.Since(began) > settleTimeout {
			logf("warning: %s still uses %.0f%% of a core after %v without load", name, 100*share, settleTimeout)
			return nil
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
