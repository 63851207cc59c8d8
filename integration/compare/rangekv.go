package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/rangekv/rangekv/integration/cluster"
	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/internal/session"
	"github.com/rangekv/rangekv/kv"
)

// rangekvCluster has every setting at its default.
type rangekvCluster struct {
	*cluster.Cluster
	links *links
}

func startRangekv(ctx context.Context, binary, dir string, links *links) (rangekvCluster, error) {
	c, err := cluster.Start(ctx, cluster.Config{Binary: binary, Dir: dir, Nodes: nodeCount, NodeFlags: func(addr string) ([]string, error) {
		advertised, err := links.advertise(addr)
		return []string{"--advertise", advertised}, err
	}})
	if err != nil {
		return rangekvCluster{}, err
	}
	if err := c.Init(ctx); err != nil {
		c.Stop()
		return rangekvCluster{}, err
	}
	return rangekvCluster{c, links}, nil
}

func (r rangekvCluster) processes() []*cluster.Process {
	var processes []*cluster.Process
	for _, node := range r.Nodes {
		processes = append(processes, node.Process)
	}
	return processes
}

func (r rangekvCluster) endpoint(context.Context) (endpoint, error) {
	e := endpoint{System: rangekvName, Addrs: r.Addrs(), AllAddrs: r.Addrs(), Direct: r.links.direct}
	for _, node := range r.Nodes {
		e.HTTPAddrs = append(e.HTTPAddrs, node.HTTPAddr)
	}
	return e, nil
}

func (r rangekvCluster) victim(ctx context.Context, oracle bool) (*cluster.Process, error) {
	s, err := session.New(r.Addrs(), session.Options{})
	if err != nil {
		return nil, err
	}
	defer s.Close()
	a := admin.Admin{Session: s}
	system, systemErr := a.Locate(ctx, &kv.Keyspace{ID: kv.SystemKeyspace}, failoverKey)
	data, dataErr := a.Locate(ctx, kv.Default, failoverKey)
	overview, err := s.Overview(ctx)
	if err := errors.Join(systemErr, dataErr, err); err != nil {
		return nil, err
	}
	suits := func(id kv.NodeID) bool { return (id == system.Leader) == oracle }
	for _, member := range overview.Catalog.Nodes {
		if !suits(member.ID) || suits(data.Leader) && member.ID != data.Leader {
			continue
		}
		if member.ID != data.Leader {
			if err := a.Lead(ctx, data.ID, member.ID); err != nil {
				return nil, err
			}
		}
		for _, node := range r.Nodes {
			if node.Addr == member.Addr {
				return node.Process, nil
			}
		}
	}
	return nil, fmt.Errorf("found no node to kill: node %d leads the key, and node %d is the oracle", data.Leader, system.Leader)
}

func (r rangekvCluster) importFile(ctx context.Context, path string, _ int) error {
	_, err := r.Run(ctx, nil, "import", path)
	return err
}

func (r rangekvCluster) exportTo(ctx context.Context, file *os.File, _ int) error {
	_, err := r.RunTo(ctx, nil, file, "export")
	return err
}
