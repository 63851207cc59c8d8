package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/rangekv/rangekv/integration/cluster"
	"github.com/rangekv/rangekv/internal/bench"
)

const (
	nodeCount = 3
	// setupTimeout bounds starting a system, and connecting to it.
	setupTimeout = time.Minute
	// A load is abandoned once it has gone this long without storing a key.
	loadStallTimeout = time.Minute
	// trialDuration is the longest run that chooses etcd's connections.
	trialDuration = 2 * time.Second
)

// system is a running cluster under comparison.
type system interface {
	name() string
	processes() []*cluster.Process
	// connect returns a new client. Only etcd's heeds connections.
	connect(ctx context.Context, connections int) (store bench.Store, disconnect func(), err error)
}

// turn is one measured run.
type turn struct {
	bench.Result
	// The processor time of all the nodes, and of the generator with its client,
	// divided by the operations.
	serverCPU, clientCPU time.Duration
}

// row is one workload's turns, by system.
type row struct {
	workload        string
	etcdConnections int
	turns           map[string][]turn
}

type comparison struct {
	options
	systems []system
	// rangekv is nil if only etcd runs.
	rangekv *cluster.Cluster
}

func compare(ctx context.Context, o options) (err error) {
	dir, err := os.MkdirTemp(o.dir, "rangekv-compare-")
	if err != nil {
		return err
	}
	c := &comparison{options: o}
	defer func() {
		for _, s := range c.systems {
			killAll(s.processes())
		}
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		err = errors.Join(err, os.RemoveAll(dir))
	}()
	machine, err := describeMachine(dir)
	if err != nil {
		return err
	}
	if err := c.start(ctx, dir); err != nil {
		return err
	}
	for _, s := range c.systems {
		if err := c.fill(ctx, s); err != nil {
			return fmt.Errorf("loading %s: %w", s.name(), err)
		}
	}
	var rows []row
	for _, workload := range o.workloads {
		r, err := c.measure(ctx, o.config(workload))
		if err != nil {
			// The rows so far took minutes, and are still good.
			return errors.Join(err, printReport(os.Stdout, o, machine, rows))
		}
		rows = append(rows, r)
	}
	return printReport(os.Stdout, o, machine, rows)
}

func killAll(processes []*cluster.Process) {
	for _, p := range processes {
		p.Kill()
	}
}

func (c *comparison) start(ctx context.Context, dir string) error {
	ctx, cancel := context.WithTimeout(ctx, setupTimeout)
	defer cancel()
	if c.runs(rangekvName) {
		s, err := startRangekv(ctx, c.rangekvBinary, filepath.Join(dir, rangekvName))
		if err != nil {
			return fmt.Errorf("starting rangekv: %w", err)
		}
		c.systems, c.rangekv = append(c.systems, s), s.Cluster
	}
	if c.runs(etcdName) {
		s, err := startEtcd(ctx, c.etcdBinary, filepath.Join(dir, etcdName))
		if err != nil {
			return fmt.Errorf("starting etcd: %w", err)
		}
		c.systems = append(c.systems, s)
	}
	return nil
}

func connect(ctx context.Context, s system, connections int) (store bench.Store, disconnect func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, setupTimeout)
	defer cancel()
	return s.connect(ctx, connections)
}

func (c *comparison) fill(ctx context.Context, s system) error {
	store, disconnect, err := connect(ctx, s, 1)
	if err != nil {
		return err
	}
	defer disconnect()
	logf("loading %s", s.name())
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stalled := time.AfterFunc(loadStallTimeout, cancel)
	defer stalled.Stop()
	return bench.Load(ctx, store, c.load, func(p bench.Progress) {
		if p.PerSecond > 0 {
			stalled.Reset(loadStallTimeout)
		}
	})
}

func (c *comparison) measure(ctx context.Context, config bench.Config) (r row, err error) {
	r = row{workload: config.Workload, turns: map[string][]turn{}}
	for round := 1; round <= c.rounds; round++ {
		for _, s := range c.systems {
			if s.name() == etcdName && round == 1 {
				if r.etcdConnections, err = c.fastestConnections(ctx, s, config); err != nil {
					return r, err
				}
			}
			t, err := c.takeTurn(ctx, s, config, r.etcdConnections, fmt.Sprint("round", round))
			if err != nil {
				return r, err
			}
			r.turns[s.name()] = append(r.turns[s.name()], t)
		}
	}
	return r, nil
}

// fastestConnections tries each allowed number of connections on the workload.
func (c *comparison) fastestConnections(ctx context.Context, s system, config bench.Config) (fastest int, err error) {
	if len(c.etcdConnections) == 1 || config.Callers == 1 {
		return c.etcdConnections[0], nil
	}
	config.Duration, config.Rate = min(config.Duration, trialDuration), 0
	best := -1.0
	for _, connections := range c.etcdConnections {
		t, err := c.takeTurn(ctx, s, config, connections, fmt.Sprint("trial×", connections))
		if err != nil {
			return 0, err
		}
		if t.PerSecond > best {
			fastest, best = connections, t.PerSecond
		}
	}
	return fastest, nil
}
