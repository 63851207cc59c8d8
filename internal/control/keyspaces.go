package control

import (
	"fmt"
	"slices"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rebalance"
)

// seed gives a keyspace its first ranges, numbered from an ID on.
func seed(catalog *kv.Catalog, keyspace *kv.Keyspace, first kv.RangeID, candidates []kv.Node) error {
	seeds, err := rebalance.Seeds(catalog, keyspace, candidates)
	for i, s := range seeds {
		desc := kv.Descriptor{ID: first + kv.RangeID(i), Span: s.Span, Epoch: 1, LastReplica: kv.ReplicaID(len(s.Nodes))}
		for n, node := range s.Nodes {
			desc.Replicas = append(desc.Replicas, kv.Replica{ID: kv.ReplicaID(n + 1), Node: node})
		}
		keyspace.Seeds = append(keyspace.Seeds, desc)
	}
	return err
}

func (c *Control) storeKeyspace(keyspace kv.Keyspace) {
	c.put(numbered(keyspacePrefix, keyspace.ID), keyspace)
	c.cluster.LastKeyspace = max(c.cluster.LastKeyspace, keyspace.ID.Serial())
	for _, seed := range keyspace.Seeds {
		c.list(&listing{desc: &seed, warmAt: c.now})
		c.cluster.LastRange = max(c.cluster.LastRange, seed.ID)
	}
}

func (c *Control) nextID(class kv.Class) (kv.KeyspaceID, error) {
	if c.cluster.LastKeyspace == kv.MaxKeyspaces {
		return 0, kv.Errorf(kv.Refused, "the cluster has made %d keyspaces and indexes, which is the limit", kv.MaxKeyspaces)
	}
	return class.ID(c.cluster.LastKeyspace + 1), nil
}

// addKeyspace seeds a keyspace on nodes that are live, if it can, and prefers this
// one to lead. The rebalancer moves the ranges if they belong elsewhere.
func (c *Control) addKeyspace(keyspace kv.Keyspace) error {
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
	if live := slices.DeleteFunc(slices.Clone(members), func(n kv.Node) bool { return rank(n) == 2 }); canPlace(c.catalog, live) {
		members = live
	}
	if err := seed(c.catalog, &keyspace, c.cluster.LastRange+1, members); err != nil {
		return err
	}
	c.revise(func(next *kv.Catalog) {
		next.Keyspaces = append(next.Keyspaces, keyspace)
		c.storeKeyspace(keyspace)
	})
	return nil
}

func canPlace(catalog *kv.Catalog, nodes []kv.Node) bool {
	_, err := rebalance.Place(catalog, nodes)
	return err == nil
}

// editKeyspace replaces a keyspace with what edit makes of a copy.
func (c *Control) editKeyspace(id kv.KeyspaceID, edit func(*kv.Keyspace)) {
	c.revise(func(next *kv.Catalog) {
		keyspace := next.Keyspace(id)
		keyspace.Indexes, keyspace.Placements = slices.Clone(keyspace.Indexes), slices.Clone(keyspace.Placements)
		edit(keyspace)
		c.put(numbered(keyspacePrefix, id), keyspace)
	})
}

// removeKeyspace takes a keyspace out of the catalog, if it is there. Each node then deletes its replicas.
func (c *Control) removeKeyspace(id kv.KeyspaceID) {
	if c.catalog.Keyspace(id) == nil {
		return
	}
	span := id.Span("", "")
	for _, entry := range c.directory.ranges.Overlapping(span) {
		delete(c.directory.byID, entry.desc.ID)
		c.remove(rangePrefix + entry.desc.Span.Start)
	}
	c.directory.ranges.Clear(span)
	delete(c.tendings, id)
	c.remove(numbered(keyspacePrefix, id))
	c.revise(func(next *kv.Catalog) {
		next.Keyspaces = slices.DeleteFunc(next.Keyspaces, func(k kv.Keyspace) bool { return k.ID == id })
	})
}

// userKeyspace returns a keyspace that users may change.
func (c *Control) userKeyspace(name string) (*kv.Keyspace, error) {
	keyspace, err := c.catalog.KeyspaceNamed(name)
	if err == nil && keyspace.Hidden() {
		return nil, kv.Errorf(kv.Invalid, "the keyspace %.80q is the cluster's own", name)
	}
	return keyspace, err
}

func (c *Control) createKeyspace(spec kv.KeyspaceSpec) (kv.Reply, error) {
	if err := spec.Check(); err != nil {
		return kv.Reply{}, err
	}
	if spec.Scheme == kv.HashScheme {
		spec.Buckets = spec.Partitions()
	}
	if existing, err := c.catalog.KeyspaceNamed(spec.Name); err == nil {
		if !existing.SameScheme(spec) {
			return kv.Reply{}, kv.Errorf(kv.Invalid, "the keyspace %s exists with another scheme, which cannot change: 'rangekv keyspace list' shows it", spec.Name)
		}
		return kv.Reply{Value: kv.JSON(existing)}, nil
	}
	id, err := c.nextID(spec.Class())
	if err != nil {
		return kv.Reply{}, err
	}
	keyspace := kv.Keyspace{KeyspaceSpec: spec, ID: id}
	if spec.Scheme == kv.RingScheme {
		keyspace.UnitWeight = c.catalog.MeanWeight()
	}
	if err := c.addKeyspace(keyspace); err != nil {
		return kv.Reply{}, err
	}
	c.event("keyspace", 0, byOperator, "created the keyspace %s", spec.Name)
	return kv.Reply{Number: 1, Value: kv.JSON(c.catalog.Keyspace(id))}, nil
}

func (c *Control) alterKeyspace(change kv.KeyspaceChange) (kv.Reply, error) {
	keyspace, err := c.userKeyspace(change.Name)
	if err != nil {
		return kv.Reply{}, err
	}
	spec := keyspace.KeyspaceSpec
	if change.MaxFanout != nil {
		spec.MaxFanout = *change.MaxFanout
	}
	if change.History != nil {
		spec.History = *change.History
	}
	if change.Restoring != nil {
		spec.Restoring = *change.Restoring
	}
	if err := spec.Check(); err != nil || spec == keyspace.KeyspaceSpec {
		return kv.Reply{}, err
	}
	c.editKeyspace(keyspace.ID, func(k *kv.Keyspace) { k.KeyspaceSpec = spec })
	c.event("keyspace", 0, byOperator, "changed the keyspace %s", spec.Name)
	return kv.Reply{}, nil
}

// dropKeyspace frees a keyspace's name. Its ranges go once they have been closed
// and hold no decision, without which a commit in another keyspace would count as aborted.
func (c *Control) dropKeyspace(spec kv.KeyspaceSpec) (kv.Reply, error) {
	keyspace, err := c.userKeyspace(spec.Name)
	switch {
	case kv.CodeOf(err) == kv.NoKeyspace:
		return kv.Reply{}, nil // this may be a retry
	case err != nil:
		return kv.Reply{}, err
	case keyspace.ID == kv.DefaultKeyspace:
		return kv.Reply{}, kv.Errorf(kv.Invalid, "the keyspace %q always exists", spec.Name)
	}
	for _, k := range c.catalog.Keyspaces {
		if k.ID == keyspace.ID || k.Parent == keyspace.ID {
			c.editKeyspace(k.ID, func(k *kv.Keyspace) { k.Name = fmt.Sprintf("%s/dropped/%d", k.Name, k.ID.Serial()) })
		}
	}
	c.editKeyspace(keyspace.ID, func(k *kv.Keyspace) { k.Dropped, k.SchemaVersion = true, k.SchemaVersion+1 })
	c.event("keyspace", 0, byOperator, "dropped the keyspace %s", spec.Name)
	return kv.Reply{Number: 1}, nil
}

// allowStripes makes sure that a keyspace has somewhere for a counter's stripes.
func (c *Control) allowStripes(key string, stripes int64) error {
	if len(key) < len(kv.SystemKeyspace.Key("")) || stripes < 2 || stripes > kv.MaxStripes {
		return kv.Errorf(kv.Invalid, "the request for stripes is malformed")
	}
	keyspace := c.catalog.Keyspace(kv.KeyspaceOf(key))
	if keyspace == nil || keyspace.Hidden() {
		return kv.Errorf(kv.NoKeyspace, "the keyspace does not exist")
	}
	if keyspace.Stripes == 0 {
		spec := kv.KeyspaceSpec{Name: keyspace.Name + "/stripes", Scheme: kv.HashScheme, Buckets: kv.MaxStripes}
		if err := c.addKeyspace(kv.Keyspace{KeyspaceSpec: spec, ID: keyspace.ID.Stripes(), Parent: keyspace.ID}); err != nil {
			return err
		}
	}
	if int(stripes) > keyspace.Stripes {
		c.editKeyspace(keyspace.ID, func(k *kv.Keyspace) { k.Stripes = int(stripes) })
	}
	return nil
}
