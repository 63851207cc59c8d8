package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/pprof"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rangekv/rangekv/integration/cluster"
)

// profile writes the CPU profiles of the nodes and of this process, over the
// whole seconds of the next d, to files whose paths begin with prefix.
func profile(ctx context.Context, c *cluster.Cluster, prefix string, d time.Duration) error {
	if err := os.MkdirAll(filepath.Dir(prefix), 0o755); err != nil {
		return err
	}
	own, err := os.Create(prefix + "-generator.prof")
	if err != nil {
		return err
	}
	if err := pprof.StartCPUProfile(own); err != nil {
		return errors.Join(err, own.Close())
	}
	ctx, cancel := context.WithTimeout(ctx, d+setupTimeout)
	defer cancel()
	var fetches errgroup.Group
	for i, node := range c.Nodes {
		fetches.Go(func() error {
			data, err := node.Fetch(ctx, fmt.Sprintf("/debug/pprof/profile?seconds=%d", d/time.Second))
			if err != nil {
				return err
			}
			return os.WriteFile(fmt.Sprintf("%s-node%d.prof", prefix, i+1), data, 0o644)
		})
	}
	err = fetches.Wait()
	pprof.StopCPUProfile()
	return errors.Join(err, own.Close())
}
