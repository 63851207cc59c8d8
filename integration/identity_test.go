package integration

import (
	"context"
	"strings"
	"testing"

	"github.com/rangekv/rangekv/client"
	"github.com/rangekv/rangekv/integration/cluster"
)

func TestAWipedNodeIsANewNode(t *testing.T) {
	t.Parallel()
	f := startCluster(t)
	holder, stale, wiped := f.Nodes[0], f.Nodes[1], f.Nodes[2]
	oldID := f.idOf(wiped)
	f.put("key", "old")
	stale.Kill()
	f.put("key", "new")

	// If the wiped node voted under its old name, it would elect the stale one,
	// and the write would be lost.
	holder.Kill()
	f.wipe(wiped)
	must(t, stale.Restart(f.ctx))
	f.wantError(client.ErrUnavailable, func(ctx context.Context) error {
		_, err := f.client.Get(ctx, "key")
		return err
	})

	f.restart(holder)
	f.wantValue(f.client, "key", "new")
	f.wantOneCluster()
	if id := f.idOf(wiped); id != 4 {
		t.Errorf("node %d came back as node %d, want 4", oldID, id)
	}
}

func TestAnotherClustersNodeOnAnOldAddressDoesNoHarm(t *testing.T) {
	t.Parallel()
	f, other := startCluster(t), startNodes(t, 1)
	other.found("--replicas", "1")
	other.put("key", "theirs")
	f.put("key", "ours")
	// The client has this node down as the leader, so it will call the stranger.
	gone, stranger := f.leaderOf("key"), other.Nodes[0]
	gone.Kill()
	stranger.Addr = gone.Addr
	other.restart(stranger)

	f.wantValue(f.client, "key", "ours")
	f.put("second", "ours")
	peer := f.except(gone)[0]
	f.restart(peer) // one stranger in --join must not keep a member from starting
	f.await("a warning about the stranger", func() bool { return strings.Contains(f.log(peer), "belongs to cluster") })
	f.wantValue(f.client, "second", "ours")

	if got := other.run("scan", "--json"); strings.Count(got, "\n") != 1 || !strings.Contains(got, `"theirs"`) {
		t.Errorf("the other cluster holds %s", got)
	}
	if ours, theirs := len(f.survey().Nodes), strings.Count(other.run("nodes", "--json"), "\n"); ours != 3 || theirs != 1 {
		t.Errorf("the clusters have %d and %d nodes, want 3 and 1", ours, theirs)
	}
	stranger.Kill()
	f.restart(gone)
	f.check()
}

func TestADirectoryInUseOrOfAnotherClusterIsRefused(t *testing.T) {
	t.Parallel()
	f, other := startNodes(t, 1), startNodes(t, 1)
	f.found("--replicas", "1")
	other.found("--replicas", "1")
	f.put("key", "kept")
	node := f.Nodes[0]
	start := func(join *cluster.Node) []string {
		return []string{"start", "--dir", node.Dir, "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--join", join.Addr}
	}

	f.wantFailure(exitUsage, node.Dir+" is in use by another node", start(node)...)
	f.wantValue(f.client, "key", "kept")

	why := "belongs to cluster " + f.survey().Catalog.Cluster + ", but --join leads to cluster \"" + other.survey().Catalog.Cluster
	must(t, node.Terminate(f.ctx))
	f.wantFailure(exitUsage, why, start(other.Nodes[0])...)
	f.restart(node)
	f.wantValue(f.client, "key", "kept")
}
