package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/rangekv/rangekv/integration/cluster"
)

const (
	nodeCount = 3
	// setupTimeout bounds starting a system, and connecting to it.
	setupTimeout = time.Minute
)

// system is a running cluster under comparison.
type system interface {
	processes() []*cluster.Process
	// endpoint says where clients do best to connect.
	endpoint(ctx context.Context) (endpoint, error)
	// victim returns the leader of failoverKey. In rangekv it first makes that
	// the oracle's node, or another.
	victim(ctx context.Context, oracle bool) (*cluster.Process, error)
	// importFile writes the records of a JSON Lines file, and exportTo prints
	// every record. Only etcd heeds the settings.
	importFile(ctx context.Context, path string, transactions int) error
	exportTo(ctx context.Context, file *os.File, pageRows int) error
}

// deployment is a system, and what was made for it.
type deployment struct {
	// system is nil if it failed to start.
	system
	links links
}

func (d *deployment) allProcesses() []*cluster.Process {
	if d.system == nil {
		return d.links.proxies
	}
	return slices.Concat(d.processes(), d.links.proxies)
}

// testbed keeps at most one cluster of each system, both for the same site.
type testbed struct {
	options
	// scratch is a directory for everything that the comparison writes.
	scratch string
	site    site
	running map[string]*deployment
}

// prepare returns an attempt on a cluster that suits the cell, which it starts
// and fills unless the last cell left one.
func (t *testbed) prepare(ctx context.Context, name string, c cell) (a attempt, err error) {
	if t.site != c.site() {
		if err := t.stopAll(); err != nil {
			return a, err
		}
		t.site = c.site()
	}
	setup, cancel := context.WithTimeout(ctx, setupTimeout)
	defer cancel()
	fresh := t.running[name] == nil
	if fresh {
		if err := t.start(setup, name); err != nil {
			return a, fmt.Errorf("starting: %w", err)
		}
	}
	a = attempt{cell: c, bed: t, system: t.running[name].system}
	if a.endpoint, err = a.system.endpoint(setup); err != nil {
		return a, err
	}
	if fresh && c.method.fill != nil {
		logf("loading %s", name)
		if err := c.method.fill(ctx, a); err != nil {
			return a, fmt.Errorf("loading: %w", err)
		}
	}
	return a, nil
}

func (t *testbed) start(ctx context.Context, name string) error {
	dir := filepath.Join(t.scratch, name)
	d := &deployment{links: links{delay: t.site.delay, dir: dir}}
	t.running[name] = d
	if name == rangekvName {
		s, err := startRangekv(ctx, t.rangekvBinary, dir, &d.links)
		if err == nil {
			d.system = s
		}
		return err
	}
	s, err := startEtcd(ctx, t.etcdBinary, dir, &d.links)
	if err == nil {
		d.system = s
	}
	return err
}

// stop kills a system's processes, and removes its data.
func (t *testbed) stop(name string) error {
	killAll(t.running[name].allProcesses())
	delete(t.running, name)
	return os.RemoveAll(filepath.Join(t.scratch, name))
}

func (t *testbed) stopAll() (err error) {
	for name := range t.running {
		err = errors.Join(err, t.stop(name))
	}
	return err
}

func killAll(processes []*cluster.Process) {
	for _, p := range processes {
		p.Kill()
	}
}
