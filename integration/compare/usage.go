package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/prometheus/procfs"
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

// watchUsage returns the cores that were in use over the next d.
func (c *comparison) watchUsage(ctx context.Context, d time.Duration) (usage, error) {
	began := time.Now()
	before, err := c.readUsage()
	if err != nil {
		return usage{}, err
	}
	if err := sleep(ctx, d); err != nil {
		return usage{}, err
	}
	u, err := c.readUsage()
	seconds := time.Since(began).Seconds()
	for name := range u.systems {
		u.systems[name] = (u.systems[name] - before.systems[name]) / seconds
	}
	u.generator = (u.generator - before.generator) / seconds
	u.others = (u.others - before.others) / seconds
	return u, err
}

func (c *comparison) readUsage() (usage, error) {
	fs, err := procfs.NewDefaultFS()
	if err != nil {
		return usage{}, err
	}
	machine, err := fs.Stat()
	if err != nil {
		return usage{}, err
	}
	u := usage{systems: map[string]float64{}}
	if u.generator, err = cpuSeconds(fs, os.Getpid()); err != nil {
		return usage{}, err
	}
	u.others = machine.CPUTotal.User + machine.CPUTotal.Nice + machine.CPUTotal.System - u.generator
	for _, s := range c.systems {
		for _, p := range s.processes() {
			seconds, err := cpuSeconds(fs, p.PID())
			if err != nil {
				return usage{}, fmt.Errorf("a node of %s: %w", s.name(), cmp.Or(p.Err(), err))
			}
			u.systems[s.name()] += seconds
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
