package sim

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/replica/eval"
)

// Replicas returns the node's replicas in key order, or none if it is down.
func (n *Node) Replicas() []kv.ReplicaStatus {
	if !n.Up() {
		return nil
	}
	return n.Host.Replicas()
}

// Replica returns the node's replica that holds a point.
func (n *Node) Replica(p kv.Point) (kv.ReplicaStatus, bool) {
	for _, status := range n.Replicas() {
		if status.Span.Holds(p) {
			return status, true
		}
	}
	return kv.ReplicaStatus{}, false
}

// Leader returns the node that leads the range of a stored key in the newest
// epoch and term, or nil.
func (c *Cluster) Leader(key string) (leader *Node) {
	var best kv.ReplicaStatus
	for _, n := range c.Nodes {
		status, ok := n.Replica(kv.Point{Key: key})
		if ok && status.Leading && (status.Epoch > best.Epoch || status.Epoch == best.Epoch && status.Term > best.Term) {
			leader, best = n, status
		}
	}
	return leader
}

// RunUntilReady runs until every node that is up is ready.
func (c *Cluster) RunUntilReady() {
	c.t.Helper()
	c.RunUntil("every node is ready", func() bool {
		return !slices.ContainsFunc(c.Nodes, func(n *Node) bool { return n.Up() && n.Host.Readiness() != nil })
	})
}

// Describe lists every node's replicas.
func (c *Cluster) Describe() string {
	var text strings.Builder
	for _, n := range c.Nodes {
		if !n.Up() {
			fmt.Fprintf(&text, "node %d is down\n", n.ID)
			continue
		}
		fmt.Fprintf(&text, "node %d: %v\n", n.ID, n.Host.Readiness())
		for _, r := range n.Replicas() {
			fmt.Fprintf(&text, "  %v %v on %v leader=%d term=%d applied=%d %s\n", r.Descriptor, r.State, r.Replicas, r.Leader, r.Term, r.Applied, r.Progress.Phase)
		}
	}
	return text.String()
}

const (
	settlePoll = 200 * time.Millisecond
	// restFor is longer than a new leader of the system range waits before it plans.
	restFor = 4 * time.Second
)

// CheckSettled runs until the rebalancer rests and no range has work left, and then fails the test
// unless the directory tiles the keys and every range's replicas are equal.
// Every node must be up, or gone for good.
func (c *Cluster) CheckSettled() {
	c.t.Helper()
	client := c.NewClient()
	var directory []kv.Route
	for deadline, changedAt := c.now+patience, c.now; ; c.Run(c.Between(0, settlePoll)) {
		before := directory
		directory = nil
		for from := kv.SystemKeyspace.Key(""); from != ""; {
			reply := client.Do(kv.Request{Op: kv.OpLookup, Key: from})
			directory, from = append(directory, reply.Routes...), reply.Resume
		}
		if !slices.EqualFunc(before, directory, func(a, b kv.Route) bool { return a.ID == b.ID && a.Epoch == b.Epoch }) {
			changedAt = c.now
		}
		if c.now-changedAt >= restFor && c.settled(directory) && c.placed(client, directory) {
			break
		}
		if c.now > deadline {
			c.Failf("the cluster does not settle on the directory %v\n%s", directory, c.Describe())
		}
	}
	for i, route := range directory {
		if i > 0 && directory[i-1].Span.End != route.Span.Start && !betweenKeyspaces(directory[i-1].Span, route.Span) {
			c.Failf("%v does not follow %v", route.Descriptor, directory[i-1].Descriptor)
		}
		c.compareReplicas(route.Descriptor)
	}
}

func betweenKeyspaces(before, after kv.Span) bool {
	return before.End == kv.KeyspaceOf(before.Start).Span("", "").End && after.Start == kv.KeyspaceOf(after.Start).Key("")
}

func (c *Cluster) settled(directory []kv.Route) bool {
	listed := 0
	for _, route := range directory {
		var applied []uint64
		for _, id := range route.Nodes() {
			if !c.Node(id).Up() {
				return false
			}
			state, ok := c.Node(id).State(route.ID)
			if !ok || state.Descriptor.Epoch != route.Epoch || state.Change.State() != kv.Active || state.Indexing.Purge != "" || state.Indexing.Building(route.Span) {
				return false
			}
			applied = append(applied, state.Applied.Index)
		}
		if listed += len(applied); slices.Min(applied) != slices.Max(applied) {
			return false
		}
	}
	for _, n := range c.Nodes {
		if listed -= len(n.Replicas()); n.Up() && n.hasStrays() {
			return false
		}
	}
	return listed == 0
}

// placed reports whether each range has its replicas where they belong, or is reported.
func (c *Cluster) placed(client *Client, directory []kv.Route) bool {
	overview, err := kv.ParseJSON[kv.Overview](client.Do(kv.Request{Op: kv.OpOverview}).Value)
	c.must(err)
	settings := overview.Catalog.Settings
	return c.settled(directory) && !slices.ContainsFunc(directory, func(route kv.Route) bool {
		_, fatal := overview.Catalog.FatalDomain(route.Voters(), settings.Survive)
		reported := slices.ContainsFunc(overview.Unmet, func(u kv.Unmet) bool { return u.Range == route.ID })
		leaving := slices.ContainsFunc(route.Voters(), func(id kv.NodeID) bool {
			node, _ := overview.Catalog.Node(id)
			return node.Standing != kv.Member
		})
		count := len(route.Voters()) - int(settings.Replicas)
		return (fatal || leaving || count < 0 || count > 0 && route.ID != kv.SystemRange) && !reported && !settings.RebalancePaused
	})
}

// hasStrays reports whether the node stores keys that none of its replicas own,
// or anything of a range that it has no replica of.
func (n *Node) hasStrays() bool {
	view := n.Store.Checkpointed()
	defer view.Close()
	replicas := n.Replicas()
	for id := range view.Holdings {
		if !slices.ContainsFunc(replicas, func(r kv.ReplicaStatus) bool { return r.ID == id }) {
			return true
		}
	}
	owned := []kv.Span{kv.KeyspaceID(1<<30).Span("", "")}
	for _, r := range replicas {
		owned = append(owned, r.Span, kv.LocalEntries(r.ID))
	}
	slices.SortFunc(owned, func(a, b kv.Span) int { return strings.Compare(a.Start, b.Start) })
	from := kv.SystemKeyspace.Key("")
	for _, span := range owned {
		if gap := (kv.Span{Start: from, End: span.Start}); !gap.Empty() {
			if chunk, _ := view.DumpSpan(gap).Next(1); len(chunk) > 0 {
				return true
			}
		}
		from = span.End
	}
	return false
}

// State returns a range's replicated state as it is in the node's store.
func (n *Node) State(id kv.RangeID) (eval.State, bool) {
	view := n.Store.Checkpointed()
	defer view.Close()
	return eval.LoadState(view, id)
}

func (c *Cluster) compareReplicas(desc kv.Descriptor) {
	c.t.Helper()
	var first kv.Digest
	for i, id := range desc.Nodes() {
		view := c.Node(id).Store.Checkpointed()
		state, _ := eval.LoadState(view, desc.ID)
		digest := eval.Digest(view, &state)
		view.Close()
		if i == 0 {
			first = digest
		}
		if digest != first || digest.Counted != digest.Recorded || digest.WrongEntries > 0 {
			c.Failf("%v is %+v on node %d, and %+v on node %d", desc, first, desc.Nodes()[0], digest, id)
		}
	}
}
