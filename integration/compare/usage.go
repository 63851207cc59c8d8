package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/prometheus/procfs"

	"github.com/rangekv/rangekv/internal/session"
)

// usage is how the processors were spent: in seconds since some start, or, as
// the difference of two of those over a time, in cores.
type usage struct {
	systems   map[string]float64
	generator float64
	// others is the rest of the machine's processes.
	others float64
}

func (u usage) busiest() (name string, share float64) {
	for n, s := range u.systems {
		if s > share {
			name, share = n, s
		}
	}
	return name, share
}

// watchUsage returns the cores that were in use over the next d. Workers are
// the IDs of processes that count as the generator.
func (t *testbed) watchUsage(ctx context.Context, d time.Duration, workers ...int) (usage, error) {
	began := time.Now()
	before, err := t.readUsage(workers)
	if err != nil {
		return usage{}, err
	}
	if err := session.Pause(ctx, d); err != nil {
		return usage{}, err
	}
	u, err := t.readUsage(workers)
	seconds := time.Since(began).Seconds()
	for name := range u.systems {
		u.systems[name] = (u.systems[name] - before.systems[name]) / seconds
	}
	u.generator = (u.generator - before.generator) / seconds
	u.others = (u.others - before.others) / seconds
	return u, err
}

func (t *testbed) readUsage(workers []int) (usage, error) {
	fs, err := procfs.NewDefaultFS()
	if err != nil {
		return usage{}, err
	}
	machine, err := fs.Stat()
	if err != nil {
		return usage{}, err
	}
	u := usage{systems: map[string]float64{}}
	for _, pid := range append([]int{os.Getpid()}, workers...) {
		seconds, err := cpuSeconds(fs, pid)
		if err != nil {
			return usage{}, err
		}
		u.generator += seconds
	}
	u.others = machine.CPUTotal.User + machine.CPUTotal.Nice + machine.CPUTotal.System - u.generator
	for name, s := range t.running {
		for _, p := range s.allProcesses() {
			seconds, err := cpuSeconds(fs, p.PID())
			if err != nil {
				return usage{}, fmt.Errorf("a node of %s: %w", name, cmp.Or(p.Err(), err))
			}
			u.systems[name] += seconds
			u.others -= seconds
		}
	}
	return u, nil
}

func cpuSeconds(fs procfs.FS, pid int) (float64, error) {
	process, err := fs.Proc(pid)
	if err != nil {
		return 0, err
	}
	stat, err := process.Stat()
	return stat.CPUTime(), err
}
