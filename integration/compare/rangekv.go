package main

import (
	"context"

	"github.com/rangekv/rangekv/client"
	"github.com/rangekv/rangekv/integration/cluster"
	"github.com/rangekv/rangekv/internal/bench"
)

// rangekvCluster has every setting at its default.
type rangekvCluster struct {
	*cluster.Cluster
}

func startRangekv(ctx context.Context, binary, dir string) (rangekvCluster, error) {
	c, err := cluster.Start(ctx, cluster.Config{Binary: binary, Dir: dir, Nodes: nodeCount})
	if err != nil {
		return rangekvCluster{}, err
	}
	if err := c.Init(ctx); err != nil {
		c.Stop()
		return rangekvCluster{}, err
	}
	return rangekvCluster{c}, nil
}

func (rangekvCluster) name() string { return rangekvName }

func (r rangekvCluster) processes() []*cluster.Process {
	var processes []*cluster.Process
	for _, node := range r.Nodes {
		processes = append(processes, node.Process)
	}
	return processes
}

func (r rangekvCluster) connect(ctx context.Context, _ int) (store bench.Store, disconnect func(), err error) {
	c, err := client.Dial(ctx, r.Addrs())
	if err != nil {
		return nil, nil, err
	}
	return bench.Rangekv{Client: c}, func() { _ = c.Close() }, nil
}
