package control

import (
	"slices"

	"github.com/rangekv/rangekv/kv"
)

// revise replaces the catalog with the next version, which edit makes.
func (c *Control) revise(edit func(*kv.Catalog)) {
	next := *c.catalog
	next.Nodes, next.Keyspaces = slices.Clone(next.Nodes), slices.Clone(next.Keyspaces)
	next.Version++
	edit(&next)
	c.catalog, c.cluster.CatalogVersion = &next, next.Version
	c.put(clusterKey, c.cluster)
}
