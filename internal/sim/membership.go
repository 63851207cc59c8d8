package sim

import (
	"slices"
	"time"

	"github.com/rangekv/rangekv/kv"
)

// GoAddNode has a new node ask to join until it has, and then starts it.
func (c *Cluster) GoAddNode(locality kv.Locality, done func(*Node)) {
	member, client := c.newMember(locality), c.NewClient()
	var ask func()
	ask = func() {
		client.Go(kv.Request{Op: kv.OpRegister, Value: kv.JSON(member)}, func(reply kv.Reply) {
			catalog, err := kv.ParseJSON[kv.Catalog](reply.Value)
			listed, _ := catalog.NodeWithToken(member.Token)
			if reply.Code != kv.OK || err != nil || int(listed.ID) != len(c.Nodes)+1 {
				c.After(100*time.Millisecond, ask)
				return
			}
			n := newNode(c, listed, &catalog)
			c.Nodes = append(c.Nodes, n)
			n.Start()
			done(n)
		})
	}
	ask()
}

// AddNode runs until a new node has joined.
func (c *Cluster) AddNode(locality kv.Locality) (added *Node) {
	c.t.Helper()
	c.GoAddNode(locality, func(n *Node) { added = n })
	c.RunUntil("a node has joined", func() bool { return added != nil })
	return added
}

// stopRemoved does what a real node does on being refused by its peers, which
// is how one that was away learns that it has been removed.
func (c *Cluster) stopRemoved(catalog *kv.Catalog) {
	for _, n := range c.Nodes {
		if slices.ContainsFunc(catalog.Nodes, func(listed kv.Node) bool { return listed.ID == n.ID && listed.Standing == kv.Removed }) {
			c.After(c.Between(0, 3*time.Second), n.Destroy)
		}
	}
}
