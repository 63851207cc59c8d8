package control

import "github.com/rangekv/rangekv/kv"

// raiseProtocol moves the cluster to the newest protocol that all its nodes
// speak, unless the operator holds it back. Like any change of the catalog, it
// reaches nodes only once the system range has committed it.
func (c *Control) raiseProtocol() {
	common, ok := c.catalog.CommonProtocol()
	if !ok || common <= c.catalog.Protocol || c.catalog.Settings.UpgradeHeld {
		return
	}
	c.cluster.Protocol = common
	c.revise(func(next *kv.Catalog) { next.Protocol = common })
	c.event("setting", 0, "every node speaks it", "the cluster now runs protocol %d", common)
}
