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
		keyspace := kv.Keyspace{Name: name, Scheme: kv.RangeScheme, ID: kv.KeyspaceID(id)}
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
