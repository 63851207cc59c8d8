package control

import (
	"cmp"
	"slices"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rebalance"
)

// MaxReplicas bounds the replicas of a range.
const MaxReplicas = 7

// CheckInit refuses a cluster that no set of nodes could make.
func CheckInit(spec kv.InitSpec) error {
	if spec.Replicas < 1 || spec.Replicas > MaxReplicas {
		return kv.Errorf(kv.Invalid, "a range cannot have %d replicas: give 1 to %d", spec.Replicas, MaxReplicas)
	}
	if spec.Survive == "" {
		return nil
	}
	if err := spec.Survive.Check(); err != nil {
		return err
	}
	if spec.Replicas < 3 {
		return kv.Errorf(kv.Invalid, "surviving the loss of a %s takes at least 3 replicas", spec.Survive)
	}
	return nil
}

// Found returns the first catalog of a cluster of the given nodes, which it numbers in order.
func Found(cluster string, nodes []kv.Node, spec kv.InitSpec) (*kv.Catalog, error) {
	catalog := &kv.Catalog{Cluster: cluster, Version: 1, Nodes: slices.Clone(nodes), Settings: kv.DefaultSettings()}
	for i := range catalog.Nodes {
		catalog.Nodes[i].ID = kv.NodeID(i + 1)
	}
	catalog.Settings.Replicas = int64(spec.Replicas)
	catalog.Settings.Survive = cmp.Or(spec.Survive, rebalance.WidestLevel(*catalog))
	placed, err := rebalance.Place(catalog, catalog.Nodes)
	if err != nil {
		return nil, err
	}
	catalog.Keyspaces = []kv.Keyspace{
		newKeyspace(kv.SystemKeyspace, kv.KeyspaceSpec{Name: kv.SystemKeyspaceName, Scheme: kv.RangeScheme}, kv.SystemRange, placed),
		newKeyspace(kv.DefaultKeyspace, kv.KeyspaceSpec{Name: kv.DefaultKeyspaceName, Scheme: kv.RangeScheme}, kv.SystemRange+1, placed),
	}
	return catalog, nil
}

func newKeyspace(id kv.KeyspaceID, spec kv.KeyspaceSpec, first kv.RangeID, nodes []kv.NodeID) kv.Keyspace {
	seed := kv.Descriptor{ID: first, Span: id.Span("", ""), Epoch: 1}
	for i, node := range nodes {
		seed.Replicas = append(seed.Replicas, kv.Replica{ID: kv.ReplicaID(i + 1), Node: node})
	}
	return kv.Keyspace{KeyspaceSpec: spec, ID: id, Seeds: []kv.Descriptor{seed}}
}

func (c *Control) storeFounding(founding *kv.Catalog) {
	c.catalog = founding
	c.cluster = clusterRecord{Cluster: founding.Cluster, CatalogVersion: founding.Version}
	for _, node := range founding.Nodes {
		c.put(numbered(nodePrefix, node.ID), node)
		c.cluster.LastNode = node.ID
	}
	for _, keyspace := range founding.Keyspaces {
		c.storeKeyspace(keyspace)
	}
	c.put(settingsKey, founding.Settings)
	c.put(clusterKey, c.cluster)
}

func (c *Control) storeKeyspace(keyspace kv.Keyspace) {
	c.put(numbered(keyspacePrefix, keyspace.ID), keyspace)
	c.cluster.LastKeyspace = keyspace.ID
	for _, seed := range keyspace.Seeds {
		c.list(seed)
		c.cluster.LastRange = max(c.cluster.LastRange, seed.ID)
	}
}

// revise replaces the catalog with the next version, which edit makes.
func (c *Control) revise(edit func(*kv.Catalog)) {
	next := *c.catalog
	next.Nodes, next.Keyspaces = slices.Clone(next.Nodes), slices.Clone(next.Keyspaces)
	next.Version++
	edit(&next)
	c.catalog, c.cluster.CatalogVersion = &next, next.Version
	c.put(clusterKey, c.cluster)
}

func (c *Control) overview() kv.Reply {
	overview := kv.Overview{Catalog: *c.catalog, States: map[kv.NodeID]kv.NodeState{}}
	for _, node := range c.catalog.Nodes {
		overview.States[node.ID] = c.health(node.ID)
	}
	return kv.Reply{Value: kv.JSON(overview)}
}

// register adds a node, or brings up to date what it says of itself.
func (c *Control) register(node kv.Node) (kv.Reply, error) {
	if node.Token == "" || node.Addr == "" {
		return kv.Reply{}, kv.Errorf(kv.Invalid, "a node needs a token and an address")
	}
	old, known := c.catalog.NodeWithToken(node.Token)
	if node.ID = old.ID; node != old {
		c.revise(func(next *kv.Catalog) {
			if known {
				next.Nodes[slices.Index(next.Nodes, old)] = node
			} else {
				c.cluster.LastNode++
				node.ID = c.cluster.LastNode
				next.Nodes = append(next.Nodes, node)
			}
			c.put(numbered(nodePrefix, node.ID), node)
		})
	}
	return kv.Reply{Value: kv.JSON(c.catalog)}, nil
}

func (c *Control) createKeyspace(spec kv.KeyspaceSpec) (kv.Reply, error) {
	if err := spec.Check(); err != nil {
		return kv.Reply{}, err
	}
	if existing, err := c.catalog.KeyspaceNamed(spec.Name); err == nil {
		return kv.Reply{Value: kv.JSON(existing)}, nil
	}
	// It goes where the system range is, which has a quorum up or this would not run.
	system, _ := c.directory.ranges.Find(kv.Point{Key: kv.SystemKeyspace.Key("")})
	var nodes []kv.NodeID
	for _, replica := range system.Replicas {
		nodes = append(nodes, replica.Node)
	}
	keyspace := newKeyspace(c.cluster.LastKeyspace+1, spec, c.cluster.LastRange+1, nodes)
	c.revise(func(next *kv.Catalog) {
		next.Keyspaces = append(next.Keyspaces, keyspace)
		c.storeKeyspace(keyspace)
	})
	return kv.Reply{Number: 1, Value: kv.JSON(keyspace)}, nil
}

func (c *Control) configure(setting kv.Setting) (kv.Reply, error) {
	settings := c.catalog.Settings
	if err := settings.Set(setting.Name, setting.Value); err != nil {
		return kv.Reply{}, err
	}
	c.revise(func(next *kv.Catalog) {
		next.Settings = settings
		c.put(settingsKey, settings)
	})
	return kv.Reply{}, nil
}

func (c *Control) allocateRange() kv.RangeID {
	c.cluster.LastRange++
	c.put(clusterKey, c.cluster)
	return c.cluster.LastRange
}
