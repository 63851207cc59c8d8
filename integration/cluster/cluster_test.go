package cluster

import (
	"context"
	"strings"
	"testing"
	"time"
)

func TestAClusterOutlivesItsProcesses(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	binary, err := Build(t.Context(), t.TempDir())
	must(err)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	c, err := Start(ctx, Config{Binary: binary, Dir: t.TempDir(), Nodes: 3})
	must(err)
	defer c.Stop()
	must(c.Init(ctx))
	_, err = c.Run(ctx, strings.NewReader("v"), "put", "k")
	must(err)

	must(c.Nodes[0].Pause())
	must(c.Nodes[0].Resume())
	must(c.Nodes[1].Terminate(ctx))
	for _, node := range c.Nodes {
		must(node.Restart(ctx))
	}
	added, err := c.AddNode(ctx)
	must(err)

	if output, err := c.Run(ctx, nil, "get", "k", "--addr", added.Addr); err != nil || output.Stdout != "v" {
		t.Errorf("getting the key through the added node: %+v, %v", output, err)
	}
	if output, err := c.Run(ctx, nil, "get", "missing"); err == nil || output.Status != 1 {
		t.Errorf("getting a missing key: %+v, %v", output, err)
	}
	if goroutines, err := added.Metric(ctx, "go_goroutines"); err != nil || goroutines < 1 {
		t.Errorf("the added node has %v goroutines, %v", goroutines, err)
	}
	c.Stop()
	for i, node := range c.Nodes {
		if node.Running() {
			t.Errorf("node %d is still running", i)
		}
	}
}
