package control

import (
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rebalance"
)

// nodes returns the nodes that have not been removed. A silent one whose
// address a newer one has taken was wiped, so there is no point in waiting for it.
func (c *Control) nodes() (nodes []rebalance.Node) {
	taken := map[string]bool{}
	for _, listed := range slices.Backward(c.catalog.Nodes) {
		if listed.Standing == kv.Removed {
			continue
		}
		node := c.health(listed)
		if node.State == kv.Suspect && taken[node.Addr] {
			node.State = kv.Dead
		}
		taken[node.Addr] = taken[node.Addr] || node.State == kv.Live
		nodes = append(nodes, node)
	}
	slices.Reverse(nodes)
	return nodes
}

func (c *Control) overview() kv.Reply {
	overview := kv.Overview{Catalog: *c.catalog, States: map[kv.NodeID]kv.NodeState{}, Disks: map[kv.NodeID]kv.Disk{}}
	for _, node := range c.nodes() {
		overview.States[node.ID], overview.Disks[node.ID] = node.State, node.Disk
	}
	if plan := c.balancer.plan; plan != nil {
		overview.Unmet, overview.UnmetCount = plan.Unmet, plan.UnmetCount
	}
	return kv.Reply{Value: kv.JSON(overview)}
}

func (c *Control) setNode(node kv.Node) {
	c.revise(func(next *kv.Catalog) {
		if i := slices.IndexFunc(next.Nodes, func(n kv.Node) bool { return n.ID == node.ID }); i >= 0 {
			next.Nodes[i] = node
		} else {
			next.Nodes = append(next.Nodes, node)
		}
	})
	c.put(numbered(nodePrefix, node.ID), node)
}

// register adds a node, or brings up to date what it says of itself.
func (c *Control) register(node kv.Node) (kv.Reply, error) {
	if node.Token == "" || node.Addr == "" || !(node.Weight > 0) {
		return kv.Reply{}, kv.Errorf(kv.Invalid, "a node needs a token, an address and a weight")
	}
	if err := node.Speaks.Check(c.catalog.Protocol); err != nil {
		return kv.Reply{}, err
	}
	old, known := c.catalog.NodeWithToken(node.Token)
	if node.ID, node.Standing = old.ID, old.Standing; node != old {
		what := "is now"
		if !known {
			c.cluster.LastNode++
			node.ID, what = c.cluster.LastNode, "has joined,"
		}
		c.setNode(node)
		c.event("node", 0, "it started so", "node %d %s at %q with locality %q and weight %v, speaking protocol %v",
			node.ID, what, node.Addr, node.Locality, node.Weight, node.Speaks)
		c.widenSurvive()
		c.raiseProtocol()
	}
	return kv.Reply{Value: kv.JSON(c.catalog)}, nil
}

func (c *Control) widenSurvive() {
	if settings, widest := c.catalog.Settings, rebalance.Widened(*c.catalog); widest != settings.Survive {
		settings.Survive = widest
		c.setSettings(settings)
		c.event("setting", 0, "the nodes' localities now allow it", "survive is now %s", widest)
	}
}

func (c *Control) decommission(d kv.Decommission) (kv.Reply, error) {
	node, ok := c.catalog.Node(d.Node)
	switch {
	case !ok:
		return kv.Reply{}, kv.Errorf(kv.Invalid, "there is no node %d: 'rangekv nodes' lists them", d.Node)
	case d.Cancel && node.Standing == kv.Removed:
		return kv.Reply{}, kv.Errorf(kv.Refused, "node %d has been removed already: it can rejoin with an empty directory", d.Node)
	case d.Cancel && node.Standing == kv.Leaving:
		node.Standing = kv.Member
		c.event("node", 0, byOperator, "node %d is to stay after all", node.ID)
	case d.Cancel || node.Standing != kv.Member:
		return kv.Reply{}, nil
	default:
		if err := c.canEmpty(node.ID); err != nil {
			return kv.Reply{}, kv.Errorf(kv.Refused, "node %d cannot be decommissioned: %v", node.ID, err)
		}
		node.Standing = kv.Leaving
		c.event("node", 0, byOperator, "node %d is being decommissioned", node.ID)
	}
	c.setNode(node)
	return kv.Reply{}, nil
}

// canEmpty returns why a node's replicas could not all go elsewhere, or nil.
func (c *Control) canEmpty(id kv.NodeID) error {
	view := c.view()
	if view.Settings.RebalancePaused {
		return kv.Errorf(kv.Invalid, "rebalance.paused is set")
	}
	var staying []kv.Node
	var room int64
	up := map[kv.NodeID]bool{}
	for _, node := range view.Nodes {
		up[node.ID] = node.State == kv.Live || node.State == kv.Stopping
		if node.ID != id && node.Standing == kv.Member && node.State != kv.Dead {
			staying = append(staying, node.Node)
			room += max(node.Disk.Room(), 0)
		}
	}
	var bytes int64
	holds := false
	for _, r := range view.Ranges {
		if _, ok := r.ReplicaOn(id); !ok {
			continue
		}
		if holds, bytes = true, bytes+r.Bytes; !r.HasQuorum(func(node kv.NodeID) bool { return up[node] }) {
			return kv.Errorf(kv.Invalid, "range %d has no quorum to move its replica with", r.ID)
		}
	}
	if _, err := rebalance.Place(c.catalog, staying); holds && err != nil {
		return kv.Errorf(kv.Invalid, "without it, %v", err)
	}
	if holds && room < max(bytes, 1) {
		return kv.Errorf(kv.Invalid, "the other nodes have no room for its %s", humanize.IBytes(uint64(bytes)))
	}
	// There may be nodes and room, but not in the failure domains that its ranges need.
	view.Nodes[slices.IndexFunc(view.Nodes, func(n rebalance.Node) bool { return n.ID == id })].Standing = kv.Leaving
	for i := range view.Nodes {
		if view.Nodes[i].State != kv.Dead {
			view.Nodes[i].State = kv.Live // it is only a matter of time for a node that is restarting
		}
	}
	for _, unmet := range rebalance.Next(view).Unmet {
		if _, ok := c.directory.byID[unmet.Range].desc.ReplicaOn(id); ok {
			return kv.Errorf(kv.Invalid, "range %d would be stuck: %s", unmet.Range, unmet.Reason)
		}
	}
	return nil
}

// recall adds to a view, as dead, a removed node that a range names. A move to
// a silent one can publish after it was found empty, and is then repaired like any loss.
func (c *Control) recall(view *rebalance.View, id kv.NodeID) {
	i, found := slices.BinarySearchFunc(view.Nodes, id, func(n rebalance.Node, id kv.NodeID) int { return int(n.ID) - int(id) })
	if node, ok := c.catalog.Node(id); !found && ok {
		view.Nodes = slices.Insert(view.Nodes, i, rebalance.Node{Node: node, State: kv.Dead})
	}
}

// watchNodes notes deaths and returns, and removes the leaving nodes that are silent and seem empty.
func (c *Control) watchNodes(view *rebalance.View) {
	for _, node := range view.Nodes {
		if dead := node.State == kv.Dead; dead && !c.balancer.dead[node.ID] {
			c.event("node", 0, "it has been silent for node.dead_after, or another has its address", "node %d is dead", node.ID)
			c.balancer.dead[node.ID] = true
		} else if node.State == kv.Live && c.balancer.dead[node.ID] {
			c.event("node", 0, "it answers again", "node %d is back", node.ID)
			delete(c.balancer.dead, node.ID)
		}
		// The directory hears of a move late, so only a node itself knows that it is empty. One
		// that is silent is not waited for if every range could lose a replica.
		if node.Standing == kv.Leaving && (node.State == kv.Dead || node.State == kv.Suspect &&
			!slices.ContainsFunc(view.Ranges, func(r rebalance.Range) bool { return len(r.Voters()) < 3 })) {
			c.removeIfUnused(node.Node, view)
		}
	}
}

func (c *Control) removeIfUnused(node kv.Node, view *rebalance.View) (used bool) {
	used = slices.ContainsFunc(view.Ranges, func(r rebalance.Range) bool {
		_, holds := r.ReplicaOn(node.ID)
		return holds || r.Move.To == node.ID
	})
	if !used {
		node.Standing = kv.Removed
		c.setNode(node)
		c.event("node", 0, "it holds no replica", "node %d is removed", node.ID)
		c.raiseProtocol()
	}
	return used
}

func (c *Control) depart(id kv.NodeID) (reply kv.Reply) {
	if node, ok := c.catalog.Node(id); ok && node.Standing == kv.Leaving && c.removeIfUnused(node, new(c.view())) {
		reply.Number = 1
	}
	return reply
}
