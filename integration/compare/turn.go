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
	"github.com/rangekv/rangekv/internal/session"
)

const (
	// A system is quiet while its nodes together use less than this share of
	// a core. Heartbeats alone stay well below it.
	quietShare  = 0.1
	quietWindow = 300 * time.Millisecond
	// The wait for quiet lasts at most this many times the run that follows.
	settleRuns = 6
	// Other work is worth a warning from this share of a core.
	busyMachineShare = 0.25
)

// attempt is a cell, and the cluster that is about to run it.
type attempt struct {
	cell
	bed      *testbed
	system   system
	endpoint endpoint
	// setting is the value of the method's knob, which only etcd's client heeds.
	setting int
	label   string
}

// turn is what an attempt measured.
type turn struct {
	bench.Result
	// The processor time of all the nodes, and of the generator with its client,
	// divided by the operations.
	serverCPU, clientCPU time.Duration
	// gap is how long writes stopped for, if a node was killed.
	gap time.Duration
}

func (t turn) String() string {
	switch {
	case t.gap > 0:
		return "no write for " + bench.FormatLatency(t.gap)
	case t.P50 == 0:
		return fmt.Sprintf("%9s a second", bench.FormatRate(t.PerSecond))
	}
	return fmt.Sprintf("%9s a second, p50 %s, p99 %s", bench.FormatRate(t.PerSecond), bench.FormatLatency(t.P50), bench.FormatLatency(t.P99))
}

// takeTurn runs a cell on one system, once every system is quiet. Any failed
// operation fails the turn, since its figures would mislead.
func (t *testbed) takeTurn(ctx context.Context, name string, c cell, setting int, label string) (result turn, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("on %s: %w", name, err)
		}
	}()
	a, err := t.prepare(ctx, name, c)
	if err != nil {
		return result, err
	}
	a.setting, a.label = setting, label
	runtime.GC() // of the last turn's garbage
	if err := t.settle(ctx, settleRuns*c.config.Duration); err != nil {
		return result, err
	}
	if result, err = c.method.run(ctx, a); err != nil {
		return result, err
	}
	logf("%-17s %-11s %-7s %v", c.name, label, name, result)
	if c.method.spoils {
		return result, t.stop(name)
	}
	return result, nil
}

// observe calls generate, which must last the cell's warm-up and duration, and
// watches the processors meanwhile. Workers are as in watchUsage.
func (a attempt) observe(ctx context.Context, generate func(context.Context) (bench.Result, error), workers ...int) (t turn, err error) {
	var used usage
	name := a.endpoint.System
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		t.Result, err = generate(ctx)
		return err
	})
	group.Go(func() (err error) {
		if err := session.Pause(ctx, a.config.Warmup); err != nil {
			return err
		}
		if r, ok := a.system.(rangekvCluster); ok && a.bed.profileDir != "" {
			group.Go(func() error {
				return profile(ctx, r.Cluster, filepath.Join(a.bed.profileDir, a.name+"-"+a.label), a.config.Duration)
			})
		}
		used, err = a.bed.watchUsage(ctx, a.config.Duration, workers...)
		return err
	})
	if err := group.Wait(); err != nil {
		return t, err
	}
	if t.Operations == 0 {
		return t, errors.New("no operation finished: raise --duration or --rate")
	}
	t.serverCPU = time.Duration(used.systems[name] / t.PerSecond * float64(time.Second))
	t.clientCPU = time.Duration(used.generator / t.PerSecond * float64(time.Second))
	for other, share := range used.systems {
		if other != name && share >= quietShare {
			logf("warning: %s used %.0f%% of a core during the next turn listed", other, 100*share)
		}
	}
	if used.others >= busyMachineShare {
		logf("warning: other work used %.0f%% of a core during the next turn listed", 100*used.others)
	}
	if t.Missed > 0 {
		logf("warning: %s did not keep the rate, and %d operations never began", name, t.Missed)
	}
	return t, nil
}

// settle waits for compactions and other work that earlier turns left behind.
func (t *testbed) settle(ctx context.Context, timeout time.Duration) error {
	for began := time.Now(); ; {
		used, err := t.watchUsage(ctx, quietWindow)
		if err != nil {
			return err
		}
		name, share := used.busiest()
		if share < quietShare {
			return nil
		}
		if time.Since(began) > timeout {
			logf("warning: %s still uses %.0f%% of a core after %v without load", name, 100*share, timeout)
			return nil
		}
	}
}
