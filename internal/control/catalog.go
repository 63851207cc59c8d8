package control

import (
	"cmp"
	"slices"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rebalance"
)

// CheckInit refuses a cluster that no set of nodes could make.
func CheckInit(spec kv.InitSpec) error {
	if spec.Replicas < 1 || spec.Replicas > kv.MaxReplicas {
		return kv.Errorf(kv.Invalid, "a range cannot have %d replicas: give 1 to %d", spec.Replicas, kv.MaxReplicas)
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
	catalog.Settings.SurviveWidens = spec.Survive == ""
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
	seed := kv.Descriptor{ID: first, Span: id.Span("", ""), Epoch: 1, LastReplica: kv.ReplicaID(len(nodes))}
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
		c.list(&listing{desc: &seed, warmAt: c.now})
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

func (c *Control) createKeyspace(spec kv.KeyspaceSpec) (kv.Reply, error) {
	if err := spec.Check(); err != nil {
		return kv.Reply{}, err
	}
	if existing, err := c.catalog.KeyspaceNamed(spec.Name); err == nil {
		return kv.Reply{Value: kv.JSON(existing)}, nil
	}
	nodes, err := c.placeKeyspace()
	if err != nil {
		return kv.Reply{}, err
	}
	keyspace := newKeyspace(c.cluster.LastKeyspace+1, spec, c.cluster.LastRange+1, nodes)
	c.revise(func(next *kv.Catalog) {
		next.Keyspaces = append(next.Keyspaces, keyspace)
		c.storeKeyspace(keyspace)
	})
	c.event("keyspace", keyspace.Seeds[0].ID, byOperator, "created the keyspace %s", spec.Name)
	return kv.Reply{Number: 1, Value: kv.JSON(keyspace)}, nil
}

// dropKeyspace takes a keyspace out of the catalog. Each node then deletes its replicas.
func (c *Control) dropKeyspace(spec kv.KeyspaceSpec) (kv.Reply, error) {
	keyspace, err := c.catalog.KeyspaceNamed(spec.Name)
	switch {
	case kv.CodeOf(err) == kv.NoKeyspace:
		return kv.Reply{}, nil // this may be a retry
	case keyspace.ID <= kv.DefaultKeyspace:
		return kv.Reply{}, kv.Errorf(kv.Invalid, "the keyspace %q always exists", spec.Name)
	}
	span := keyspace.ID.Span("", "")
	for _, entry := range c.directory.ranges.Overlapping(span) {
		delete(c.directory.byID, entry.desc.ID)
		c.remove(rangePrefix + entry.desc.Span.Start)
	}
	c.directory.ranges.Clear(span)
	c.remove(numbered(keyspacePrefix, keyspace.ID))
	c.revise(func(next *kv.Catalog) {
		next.Keyspaces = slices.DeleteFunc(next.Keyspaces, func(k kv.Keyspace) bool { return k.ID == keyspace.ID })
	})
	c.event("keyspace", 0, byOperator, "dropped the keyspace %s", spec.Name)
	return kv.Reply{Number: 1}, nil
}

// placeKeyspace chooses nodes that are live, if it can, and this one to lead.
// The rebalancer moves the range if it belongs elsewhere.
func (c *Control) placeKeyspace() ([]kv.NodeID, error) {
	members := c.catalog.Members()
	rank := func(n kv.Node) int {
		if n.ID == c.self {
			return 0
		} else if c.health(n).State == kv.Live {
			return 1
		}
		return 2
	}
	slices.SortStableFunc(members, func(a, b kv.Node) int { return rank(a) - rank(b) })
	live := slices.DeleteFunc(slices.Clone(members), func(n kv.Node) bool { return rank(n) == 2 })
	if nodes, err := rebalance.Place(c.catalog, live); err == nil {
		return nodes, nil
	}
	return rebalance.Place(c.catalog, members)
}

func (c *Control) configure(setting kv.Setting) (kv.Reply, error) {
	next := *c.catalog
	if err := next.Settings.Set(setting.Name, setting.Value); err != nil {
		return kv.Reply{}, err
	}
	if s := &next.Settings; s.Replicas != c.catalog.Settings.Replicas || s.Survive != c.catalog.Settings.Survive {
		if s.SurviveWidens {
			s.Survive = rebalance.WidestLevel(next)
		}
		if _, err := rebalance.Place(&next, next.Members()); err != nil {
			return kv.Reply{}, kv.Errorf(kv.Invalid, "%s cannot be %s: %v", setting.Name, setting.Value, err)
		}
	}
	if next.Settings != c.catalog.Settings {
		c.setSettings(next.Settings)
		c.event("setting", 0, byOperator, "%s is now %s", setting.Name, setting.Value)
	}
	return kv.Reply{}, nil
}

func (c *Control) setSettings(settings kv.Settings) {
	c.revise(func(next *kv.Catalog) { next.Settings = settings })
	c.put(settingsKey, settings)
}

// allocate returns a new range ID and, for the child of the range at key, a place.
func (c *Control) allocate(key string, childBytes int64) kv.Reply {
	c.cluster.LastRange++
	c.put(clusterKey, c.cluster)
	var place kv.Move
	if parent, ok := c.directory.ranges.Find(kv.Point{Key: key}); ok && childBytes > 0 && c.balancer.plan != nil {
		place = c.balancer.plan.PlaceChild(parent.desc, childBytes)
	}
	return kv.Reply{Number: int64(c.cluster.LastRange), Value: kv.JSON(place)}
}
