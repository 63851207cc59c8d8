package integration

import (
	"slices"
	"testing"

	"github.com/rangekv/rangekv/integration/cluster"
	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/kv"
)

// fillSmall writes a little data in the given number of ranges.
func (f *fixture) fillSmall(ranges int) *ledger {
	f.t.Helper()
	l := f.fill(2000, 1<<10)
	f.split(l.boundaries(ranges)...)
	return l
}

// whole reports whether every range has a leader, no change under way, and all
// its replicas on live nodes.
func whole(s admin.Survey) bool {
	return !slices.ContainsFunc(s.Ranges, func(r admin.Range) bool {
		voters := r.Voters()
		return r.Leader == 0 || r.State != kv.Active || len(voters) != len(r.Replicas) ||
			int64(len(voters)) < s.Catalog.Settings.Replicas ||
			slices.ContainsFunc(voters, func(id kv.NodeID) bool { return r.Reports[id].Epoch != r.Epoch })
	})
}

// awaitWhole also waits until the placement rule is met.
func (f *fixture) awaitWhole() {
	f.t.Helper()
	f.await("every range to be whole", func() bool {
		s := f.survey()
		return whole(s) && s.UnmetCount == 0
	})
}

// outsider returns a node that has no replica of a key's range.
func (f *fixture) outsider(key string) kv.NodeID {
	f.t.Helper()
	route, nodes := f.locate(kv.DefaultKeyspace, key), f.survey().Nodes
	return nodes[slices.IndexFunc(nodes, func(n admin.Node) bool { return !route.VotesOn(n.ID) })].ID
}

func (f *fixture) awaitReplicasOn(node *cluster.Node) {
	f.t.Helper()
	id := f.idOf(node)
	f.await("the node to get a replica", func() bool {
		return slices.ContainsFunc(f.survey().Ranges[1:], func(r admin.Range) bool { return r.VotesOn(id) })
	})
}

func (f *fixture) decommission(id kv.NodeID) {
	f.t.Helper()
	must(f.t, f.admin.Decommission(f.ctx, id, func(admin.Draining) {}))
}

func TestANodeJoinsAndAnotherIsDecommissioned(t *testing.T) {
	t.Parallel()
	f := startCluster(t, "range.max_bytes=1MiB")
	l := f.fillSmall(8)
	l.during(lightRate, func() {
		f.awaitReplicasOn(f.addNode())
		leaving := f.oracle()
		f.decommission(f.idOf(leaving))
		must(t, leaving.Wait(f.ctx))
	})
	l.audit()
	if nodes := f.survey().Nodes; len(nodes) != 3 {
		t.Errorf("the nodes are %+v, want three", nodes)
	}
}

func TestAWipedNodesReplicasAreRestoredAtOnce(t *testing.T) {
	t.Parallel()
	// The test would give up before the old node was taken for dead by its silence.
	f := startCluster(t, "node.dead_after=1h")
	l := f.fillSmall(4)
	wiped := f.oracle()
	old := f.idOf(wiped)
	l.during(lightRate, func() {
		f.wipe(wiped)
		must(t, wiped.AwaitReady(f.ctx))
		f.awaitWhole()
		f.decommission(old)
	})
	l.audit()
	f.await("the new node to hold every key", func() bool { return f.metric("rangekv_keys", wiped) >= float64(len(l.keys)) })
}

func TestANodeChangesItsAddress(t *testing.T) {
	t.Parallel()
	f := startCluster(t)
	l := f.fillSmall(2)
	moved := f.oracle()
	id := f.idOf(moved)
	l.during(lightRate, func() {
		var err error
		moved.Addr, err = cluster.FreeAddr()
		must(t, err)
		f.restart(moved)
		f.await("the node to be listed at its new address", func() bool { return f.idOf(moved) == id })
		f.awaitWhole()
		// Now no write succeeds unless the node is reached.
		other := f.except(moved)[0]
		other.Kill()
		f.put("written", "with its vote")
		f.restart(other)
	})
	l.audit()
}

func TestAPlacedSplitAMoveAndAMergeUnderLoad(t *testing.T) {
	t.Parallel()
	f := startClusterOf(t, 4, "rebalance.paused=true")
	l := f.fillSmall(1)
	first, middle := l.keys[0], l.boundaries(2)[0]
	l.during(lightRate, func() {
		target := f.outsider(middle)
		must(t, f.admin.SplitTo(f.ctx, kv.Default, middle, target, nil))
		left, right := f.locate(kv.DefaultKeyspace, first), f.locate(kv.DefaultKeyspace, middle)
		if left.ID == right.ID || left.VotesOn(target) || !right.VotesOn(target) {
			t.Fatalf("a split to node %d gave %v and %v", target, left, right)
		}

		move := kv.Move{From: left.Leader, To: target}
		must(t, f.admin.Move(f.ctx, left.ID, move, nil))
		if left = f.locate(kv.DefaultKeyspace, first); left.VotesOn(move.From) || !left.VotesOn(move.To) {
			t.Fatalf("the move %+v gave %v", move, left)
		}

		must(t, f.admin.Merge(f.ctx, kv.Default, middle, nil))
		if merged := f.locate(kv.DefaultKeyspace, middle); merged.ID != left.ID || merged.Epoch <= max(left.Epoch, right.Epoch) {
			t.Fatalf("merging %v and %v gave %v", left, right, merged)
		}
	})
	l.audit()
}
