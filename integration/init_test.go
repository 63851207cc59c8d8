package integration

import (
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/rangekv/rangekv/kv"
)

// The exit statuses of a command.
const (
	exitFault   = 1
	exitUsage   = 2
	exitFailed  = 3
	exitUnknown = 4
)

const alreadyExists = "the cluster already exists"

func TestInitsAtOnceMakeOneCluster(t *testing.T) {
	t.Parallel()
	f := startNodes(t, 3)
	said := make([]string, len(f.Nodes))
	var inits errgroup.Group
	for i, node := range f.Nodes {
		inits.Go(func() error {
			output, err := f.Run(f.ctx, nil, "init", "--addr", node.Addr, "--timeout", patience.String())
			said[i] = output.Stdout
			return err
		})
	}
	must(t, inits.Wait())
	if all := strings.Join(said, ""); strings.Count(all, "created the cluster") != 1 || strings.Count(all, alreadyExists) != 2 {
		t.Errorf("the inits said %q", said)
	}
	f.found()
	f.wantOneCluster()
}

func TestInitAgainChangesNothingEvenOnAWipedNode(t *testing.T) {
	t.Parallel()
	f := startCluster(t)
	wiped := f.except(f.oracle())[0]
	initAgain := func() {
		t.Helper()
		// One replica is what a lone node could found a cluster with.
		if said := f.run("init", "--addr", wiped.Addr, "--replicas", "1"); !strings.Contains(said, alreadyExists) {
			t.Fatalf("init said %q", said)
		}
	}
	initAgain()
	f.wipe(wiped)
	initAgain()
	f.wantOneCluster()

	// With its peers down, a wiped node cannot know that there is no cluster.
	f.Stop()
	must(t, f.except(wiped)[0].Restart(f.ctx))
	f.wipe(wiped)
	// One peer is enough to tell of the cluster, which init then waits in vain to see serve.
	f.wantFailure(exitUnknown, "the cluster exists", "init", "--addr", wiped.Addr, "--replicas", "1", "--timeout", "3s")
	f.Stop()
	f.wipe(wiped)
	f.wantFailure(exitFailed, "cannot tell whether the node at", "init", "--addr", wiped.Addr, "--replicas", "1", "--timeout", "2s")
}

// wantOneCluster checks that a write is seen through every node.
func (f *fixture) wantOneCluster() {
	f.t.Helper()
	f.put("shared", "by all")
	for _, node := range f.Nodes {
		must(f.t, node.AwaitReady(f.ctx))
		f.wantValue(f.dial([]string{node.Addr}), "shared", "by all")
	}
}

func TestInitSaysWhyItCannotAndLeavesTheNodesFree(t *testing.T) {
	t.Parallel()
	f := startNodes(t, 3)
	for i, locality := range []string{"zone=a,rack=1", "zone=a,rack=2", "zone=b,rack=3"} {
		f.reflag(f.Nodes[i], "--locality", locality)
	}
	// Init waits out its timeout, since more nodes might be starting.
	first := f.Nodes[0].Addr
	f.wantFailure(exitFailed, "5 replicas need 5 nodes, and there are 3", "init", "--addr", first, "--replicas", "5", "--timeout", "2s")
	f.wantFailure(exitFailed, "cannot survive the loss of a zone", "init", "--addr", first, "--survive", "zone", "--timeout", "2s")
	f.wantFailure(exitUsage, "at least 3 replicas", "init", "--survive", "rack", "--replicas", "1")

	f.found()
	if got := f.survey().Catalog.Settings.Survive; got != kv.Level("rack") {
		t.Errorf("the cluster survives the loss of a %s, want the widest possible: a rack", got)
	}
}
