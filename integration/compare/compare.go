package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"
)

// A trial, which chooses etcd's setting, is a third of a run, within these bounds.
const (
	minTrialDuration = 300 * time.Millisecond
	maxTrialDuration = 2 * time.Second
)

// row is one cell's turns, by system.
type row struct {
	cell
	// etcdSetting is the fastest value of the method's knob.
	etcdSetting int
	turns       map[string][]turn
	err         error
}

func (r row) describeSetting() string {
	if r.method.knob.unit == "" {
		return "defaults"
	}
	return english.Plural(r.etcdSetting, r.method.knob.unit, "") + r.method.knob.per
}

func compare(ctx context.Context, o options) (err error) {
	cells, err := o.cells()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp(o.dir, "rangekv-compare-")
	if err != nil {
		return err
	}
	bed := &testbed{options: o, scratch: dir, running: map[string]*deployment{}}
	defer func() {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		err = errors.Join(err, bed.stopAll(), os.RemoveAll(dir))
	}()
	machine, err := describeMachine(dir)
	if err != nil {
		return err
	}
	if o.judged() {
		limits, err := describeLimits(dir, o.load)
		if err != nil {
			return fmt.Errorf("measuring the machine's limits: %w", err)
		}
		machine += "\nlimits:  " + limits
	}
	var rows []row
	for _, c := range cells {
		r := row{cell: c, turns: map[string][]turn{}}
		r.err = bed.measure(ctx, &r)
		if ctx.Err() != nil {
			break // the rows so far took minutes, and are still good
		}
		if rows = append(rows, r); r.err != nil {
			logf("%s failed: %v", c.name, r.err)
			err = errors.Join(err, fmt.Errorf("%s: %w", c.name, r.err), bed.stopAll())
		}
	}
	return errors.Join(err, printReport(os.Stdout, o, machine, rows), misses(rows))
}

// measure fills in a row, taking the systems in alternation.
func (t *testbed) measure(ctx context.Context, r *row) (err error) {
	if t.runs(etcdName) {
		if r.etcdSetting, err = t.fastestSetting(ctx, r.cell); err != nil {
			return err
		}
	}
	for round := 1; round <= r.rounds; round++ {
		order := []string{rangekvName, etcdName}
		if round%2 == 0 {
			slices.Reverse(order)
		}
		for _, name := range order {
			if !t.runs(name) {
				continue
			}
			result, err := t.takeTurn(ctx, name, r.cell, r.etcdSetting, fmt.Sprint("round", round))
			if err != nil {
				return err
			}
			r.turns[name] = append(r.turns[name], result)
		}
	}
	return nil
}

// fastestSetting tries etcd with each value of the cell's knob.
func (t *testbed) fastestSetting(ctx context.Context, c cell) (fastest int, err error) {
	choices := c.method.knob.choices
	if choices == nil {
		choices = t.etcdConnections
	}
	if len(choices) == 1 || c.method.timed && c.config.Callers == 1 {
		return choices[0], nil
	}
	c.config.Duration, c.config.Rate = min(max(c.config.Duration/3, minTrialDuration), maxTrialDuration), 0
	c.config.Warmup = min(c.config.Warmup, c.config.Duration/3)
	best := -1.0
	for _, setting := range choices {
		result, err := t.takeTurn(ctx, etcdName, c, setting, fmt.Sprint("trial×", setting))
		if err != nil {
			return 0, err
		}
		speed := result.PerSecond
		if c.method.paced {
			speed = 1 / result.P50.Seconds()
		}
		if speed > best {
			fastest, best = setting, speed
		}
	}
	return fastest, nil
}
