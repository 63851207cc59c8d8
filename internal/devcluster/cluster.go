package devcluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/internal/node"
	"github.com/rangekv/rangekv/kv"
)

const (
	// httpOffset separates a node's HTTP port from its other one, and so bounds the nodes.
	httpOffset = 100

	startWithin = time.Minute
	readyPoll   = 10 * time.Millisecond
)

// Config describes a cluster.
type Config struct {
	// Dir gets a directory for each node.
	Dir   string
	Nodes int
	// Port is the first node's. Zero picks free ports.
	Port int
	// Memory is the budget of all the nodes together. Zero is node.DefaultMemory.
	Memory int64
	// Logger may be nil, for silence.
	Logger *slog.Logger
}

// Cluster is a running cluster.
type Cluster struct {
	nodes   []*node.Node
	failed  chan error
	stopped chan struct{}
	stop    func() error
}

// Start starts the nodes, founds their cluster if they have none, and returns
// once all are ready.
func Start(ctx context.Context, config Config) (*Cluster, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	c := &Cluster{failed: make(chan error, config.Nodes), stopped: make(chan struct{})}
	c.stop = sync.OnceValue(c.stopAll)
	if err := c.start(ctx, config); err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

func (c Config) check() error {
	if c.Nodes < 1 || c.Nodes > httpOffset {
		return kv.Errorf(kv.Invalid, "a cluster in one process cannot have %d nodes: give 1 to %d", c.Nodes, httpOffset)
	}
	if highest := math.MaxUint16 - httpOffset - c.Nodes + 1; c.Port < 0 || c.Port > highest {
		return kv.Errorf(kv.Invalid, "the first port cannot be %d: give 1 to %d", c.Port, highest)
	}
	if c.Dir == "" {
		return kv.Errorf(kv.Invalid, "a cluster needs a directory: give --dir")
	}
	if _, err := os.Stat(c.nodeDir(c.Nodes)); err == nil {
		return kv.Errorf(kv.Invalid, "%s holds a cluster of more than %d nodes: raise --nodes, or use another --dir", c.Dir, c.Nodes)
	}
	return nil
}

func (c Config) nodeDir(i int) string { return filepath.Join(c.Dir, fmt.Sprintf("node%d", i+1)) }

func (c Config) addr(offset int) string {
	if c.Port == 0 {
		return "127.0.0.1:0"
	}
	return fmt.Sprintf("127.0.0.1:%d", c.Port+offset)
}

func (c *Cluster) start(ctx context.Context, config Config) error {
	ctx, cancel := context.WithTimeout(ctx, startWithin)
	defer cancel()
	logger := cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	memory := max(cmp.Or(config.Memory, node.DefaultMemory())/int64(config.Nodes), node.MinMemory)
	for i := range config.Nodes {
		n, err := node.Start(node.Config{
			Dir: config.nodeDir(i), Listen: config.addr(i), HTTP: config.addr(httpOffset + i),
			Join: c.Addrs(), Memory: memory, Logger: logger.With("dir", filepath.Base(config.nodeDir(i))),
		})
		if errors.Is(err, node.ErrDecommissioned) {
			continue
		} else if err != nil {
			return err
		}
		c.nodes = append(c.nodes, n)
		go c.watch(n)
	}
	if len(c.nodes) == 0 {
		return node.ErrDecommissioned
	}
	// The last node knows all the others.
	if _, err := admin.Init(ctx, c.Addrs()[len(c.nodes)-1:], kv.InitSpec{Replicas: min(config.Nodes, 3)}); err != nil {
		return err
	}
	for _, n := range c.nodes {
		for reason := n.Ready(); reason != nil; reason = n.Ready() {
			select {
			case <-time.After(readyPoll):
			case err := <-c.failed:
				return err
			case <-ctx.Done():
				return fmt.Errorf("the node at %s is not ready: %w", n.Addr(), errors.Join(reason, ctx.Err()))
			}
		}
	}
	return nil
}

func (c *Cluster) watch(n *node.Node) {
	select {
	case err := <-n.Failed():
		if errors.Is(err, node.ErrDecommissioned) {
			_ = n.Stop() // stopping the cluster gets the same result
		} else {
			c.failed <- err
		}
	case <-c.stopped:
	}
}

// Addrs returns the nodes' addresses, for clients and gRPC.
func (c *Cluster) Addrs() []string { return c.each((*node.Node).Addr) }

// HTTPAddrs returns where the nodes serve HTTP.
func (c *Cluster) HTTPAddrs() []string { return c.each((*node.Node).HTTPAddr) }

func (c *Cluster) each(of func(*node.Node) string) (list []string) {
	for _, n := range c.nodes {
		list = append(list, of(n))
	}
	return list
}

// Failed delivers the error after which a node cannot go on.
func (c *Cluster) Failed() <-chan error { return c.failed }

// Stop stops every node.
func (c *Cluster) Stop() error { return c.stop() }

// stopAll stops the nodes together, so that none waits to hand over to another.
func (c *Cluster) stopAll() error {
	defer close(c.stopped)
	errs := make([]error, len(c.nodes))
	var stopping sync.WaitGroup
	for i, n := range c.nodes {
		stopping.Go(func() { errs[i] = n.Stop() })
	}
	stopping.Wait()
	return errors.Join(errs...)
}
