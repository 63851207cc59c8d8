package cluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
)

// Config describes a cluster to start.
type Config struct {
	// Binary is the path of rangekv, as from Build.
	Binary string
	// Dir gets a directory and a log file for each node. The caller removes it.
	Dir   string
	Nodes int
	// Flags are added to every node's command line.
	Flags []string
	// Secure gives the nodes certificates, from a CA in Dir. Run and Fetch then use its admin token.
	Secure bool
	// NodeFlags, if set, returns more flags for the node that will listen at addr.
	NodeFlags func(addr string) ([]string, error)
}

// Cluster is a set of nodes. Waiting is bounded only by the contexts given.
type Cluster struct {
	// Nodes are in the order they were started, which need not be that of their IDs.
	Nodes []*Node
	// Credentials are the first admin's, or zero unless the cluster is Secure.
	Credentials Credentials
	config      Config
}

// Start runs the nodes, and returns once they are up and waiting for Init.
// Unless it fails, the caller must call Stop.
func Start(ctx context.Context, config Config) (*Cluster, error) {
	if config.Nodes < 1 {
		return nil, fmt.Errorf("a cluster cannot have %d nodes", config.Nodes)
	}
	if err := os.MkdirAll(config.Dir, 0o755); err != nil {
		return nil, err
	}
	c := &Cluster{config: config}
	if config.Secure {
		if err := c.makeCA(ctx); err != nil {
			return nil, err
		}
	}
	if err := c.grow(ctx, config.Nodes, nil); err != nil {
		c.Stop()
		return nil, err
	}
	return c, nil
}

// grow starts more nodes, which are told to join each other and the rest.
func (c *Cluster) grow(ctx context.Context, count int, flags []string) error {
	join := c.Addrs()
	nodes := make([]*Node, count)
	for i := range nodes {
		addr, err := FreeAddr()
		httpAddr, httpErr := FreeAddr()
		if err := errors.Join(err, httpErr); err != nil {
			return err
		}
		var own []string
		if c.config.NodeFlags != nil {
			if own, err = c.config.NodeFlags(addr); err != nil {
				return err
			}
		}
		join = append(join, addr)
		nodes[i] = &Node{
			Addr: addr, HTTPAddr: httpAddr, Dir: filepath.Join(c.config.Dir, fmt.Sprint("node", len(join))),
			Flags: slices.Concat(c.config.Flags, own, flags), binary: c.config.Binary,
		}
		if c.config.Secure {
			if err := c.certify(ctx, nodes[i]); err != nil {
				return err
			}
		}
	}
	for _, node := range nodes {
		node.join = join
		err := node.start(ctx)
		if node.Process != nil {
			c.Nodes = append(c.Nodes, node)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Init runs 'rangekv init' with the flags, and returns once every node is ready.
func (c *Cluster) Init(ctx context.Context, flags ...string) error {
	if _, err := c.Run(ctx, nil, append([]string{"init"}, flags...)...); err != nil {
		return err
	}
	for _, node := range c.Nodes {
		if err := node.AwaitReady(ctx); err != nil {
			return err
		}
	}
	return nil
}

// AddNode starts one more node with the flags, and returns once it has joined
// and is ready.
func (c *Cluster) AddNode(ctx context.Context, flags ...string) (*Node, error) {
	if err := c.grow(ctx, 1, flags); err != nil {
		return nil, err
	}
	node := c.Nodes[len(c.Nodes)-1]
	return node, node.AwaitReady(ctx)
}

// Addrs returns the client address of every node, running or not.
func (c *Cluster) Addrs() []string {
	var addrs []string
	for _, node := range c.Nodes {
		addrs = append(addrs, node.Addr)
	}
	return addrs
}

// Stop kills every node, and returns once all have exited.
func (c *Cluster) Stop() {
	for _, node := range c.Nodes {
		node.Kill()
	}
}

// Output is what a command printed, and its exit status.
type Output struct {
	Stdout, Stderr string
	Status         int
}

// Run runs a rangekv command against the cluster's nodes, or those that an
// --addr among args names. Stdin may be nil. A status other than 0 is an error,
// and comes with the Output.
func (c *Cluster) Run(ctx context.Context, stdin io.Reader, args ...string) (Output, error) {
	var stdout bytes.Buffer
	output, err := c.RunTo(ctx, stdin, &stdout, args...)
	output.Stdout = stdout.String()
	return output, err
}

// RunTo is Run with the standard output sent to a writer, and not kept.
func (c *Cluster) RunTo(ctx context.Context, stdin io.Reader, stdout io.Writer, args ...string) (Output, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, c.config.Binary, args...)
	cmd.Env = append(os.Environ(), "RANGEKV_ADDR="+strings.Join(c.Addrs(), ","))
	cmd.Env = append(cmd.Env, "RANGEKV_CA="+c.Credentials.CAFile, "RANGEKV_TOKEN_FILE="+c.Credentials.TokenFile)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{}
	dieWithParent(cmd.SysProcAttr)
	runtime.LockOSThread() // for the same reason as in StartProcess
	defer runtime.UnlockOSThread()
	err := cmd.Run()
	if err != nil {
		err = fmt.Errorf("rangekv %.200s: %w: %s", strings.Join(args, " "), errors.Join(ctx.Err(), err), &stderr)
	}
	return Output{Stderr: stderr.String(), Status: cmd.ProcessState.ExitCode()}, err
}
