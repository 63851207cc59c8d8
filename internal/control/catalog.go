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
	var shared bool
	if catalog.Protocol, shared = catalog.CommonProtocol(); !shared {
		return nil, kv.Errorf(kv.Refused, "the nodes have no protocol in common: run one release on all of them")
	}
	catalog.Settings.Replicas = int64(spec.Replicas)
	catalog.Settings.Survive = cmp.Or(spec.Survive, rebalance.WidestLevel(*catalog))
	catalog.Settings.SurviveWidens = spec.Survive == ""
	for id, name := range []string{kv.SystemKeyspace: kv.SystemKeyspaceName, kv.DefaultKeyspace: kv.DefaultKeyspaceName} {
		keyspace := kv.Keyspace{KeyspaceSpec: kv.KeyspaceSpec{Name: name, Scheme: kv.RangeScheme}, ID: kv.KeyspaceID(id)}
		if err := seed(catalog, &keyspace, kv.SystemRange+kv.RangeID(id), catalog.Nodes); err != nil {
			return nil, err
		}
		catalog.Keyspaces = append(catalog.Keyspaces, keyspace)
	}
	return catalog, nil
}

func (c *Control) storeFounding(founding *kv.Catalog) {
	c.catalog = founding
	c.cluster = clusterRecord{Cluster: founding.Cluster, CatalogVersion: founding.Version, Protocol: founding.Protocol}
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

// revise replaces the catalog with the next version, which edit makes.
func (c *Control) revise(edit func(*kv.Catalog)) {
	next := *c.catalog
	next.Nodes, next.Keyspaces = slices.Clone(next.Nodes), slices.Clone(next.Keyspaces)
	next.Version++
	edit(&next)
	c.catalog, c.cluster.CatalogVersion = &next, next.Version
	c.put(clusterKey, c.cluster)
}

func (c *Control) configure(setting kv.Setting) (kv.Reply, error) {
	next := *c.catalog
	if err := next.Settings.Set(setting.Name, setting.Value); err != nil {
		return kv.Reply{}, err
	}
	if next.Settings.Replaces == next.Cluster {
		return kv.Reply{}, kv.Errorf(kv.Invalid, "%s cannot be %s, which is this cluster", setting.Name, setting.Value)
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
		c.raiseProtocol()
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
