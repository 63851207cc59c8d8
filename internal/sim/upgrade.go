package sim

import (
	"slices"
	"time"

	"github.com/rangekv/rangekv/kv"
)

// nextRelease is what the release after this one is taken to speak.
var nextRelease = kv.Protocols{Oldest: kv.Spoken.Newest, Newest: kv.Spoken.Newest + 1}

// Install restarts the node on a release that speaks some protocols.
func (n *Node) Install(release kv.Protocols) {
	n.Kill()
	n.Speaks = release
	n.Start()
}

// Catalog returns the one that the system range has.
func (c *Cluster) Catalog() *kv.Catalog {
	c.t.Helper()
	overview, err := kv.ParseJSON[kv.Overview](c.NewClient().Do(kv.Request{Op: kv.OpOverview}).Value)
	c.must(err)
	return &overview.Catalog
}

// rollUpgrade puts the next release on each node at some time before end. It
// returns a check for when the faults are over.
func (c *Cluster) rollUpgrade(end time.Duration, events map[string]int) (finish func()) {
	c.release = nextRelease
	for _, n := range c.Nodes {
		c.After(c.Between(0, end-c.now), func() { n.Install(nextRelease) })
	}
	return func() {
		catalog, want := c.Catalog(), nextRelease.Newest
		for _, listed := range catalog.Nodes {
			// The cluster does not wait for one that it has removed.
			if n := c.Node(listed.ID); n.Halted != nil && listed.Standing != kv.Removed {
				c.Failf("node %d stopped during the upgrade: %v", n.ID, n.Halted)
			}
		}
		// A node that was wiped first holds the cluster back, since no one decommissions it.
		if slices.ContainsFunc(catalog.Nodes, func(n kv.Node) bool {
			return c.Node(n.ID).gone && n.Standing != kv.Removed && n.Speaks != nextRelease
		}) {
			want = nextRelease.Oldest
		} else {
			events["upgrade"]++
		}
		if catalog.Protocol != want {
			c.Failf("the cluster runs protocol %d, not %d, with the nodes %+v", catalog.Protocol, want, catalog.Nodes)
		}
	}
}
