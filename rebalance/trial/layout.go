package trial

import (
	"cmp"
	"fmt"
	"slices"
	"sort"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rebalance"
)

// layout says where each key of a keyspace is, and counts what is where.
type layout struct {
	keyspace *kv.Keyspace
	// homes are the ranges, in order. One that is to be cut by size has none until all keys are in.
	homes []home
	// partitions are the ranges again, or else the buckets or arcs, to which byToken leads.
	partitions []partition
	byToken    []int
	nodes      map[kv.NodeID]*amount
}

// home is where the stored keys from start on are. The first node leads them.
type home struct {
	start string
	nodes []kv.NodeID
}

type partition struct {
	name string
	amount
}

// amount is in fractions, since a sampled key stands for several.
type amount struct{ keys, bytes, work float64 }

func (a *amount) add(o amount) {
	a.keys, a.bytes, a.work = a.keys+o.keys, a.bytes+o.bytes, a.work+o.work
}

// newLayout has the partitions of a hashed keyspace, and no homes.
func newLayout(catalog *kv.Catalog, keyspace *kv.Keyspace) *layout {
	l := &layout{keyspace: keyspace, nodes: map[kv.NodeID]*amount{}}
	switch keyspace.Scheme {
	case kv.HashScheme:
		for bucket := range keyspace.Partitions() {
			l.partitions, l.byToken = append(l.partitions, partition{name: fmt.Sprint("bucket ", bucket)}), append(l.byToken, bucket)
		}
	case kv.RingScheme:
		ring := catalog.Arcs(keyspace)
		for _, v := range ring {
			l.partitions = append(l.partitions, partition{name: fmt.Sprint("arc ", v.Token)})
		}
		for token := range kv.MaxPartitions {
			above := sort.Search(len(ring), func(i int) bool { return ring[i].Token > token })
			l.byToken = append(l.byToken, (above-1+len(ring))%len(ring))
		}
	}
	return l
}

// existing returns the layout that some ranges give a keyspace.
func existing(catalog *kv.Catalog, keyspace *kv.Keyspace, ranges []rebalance.Range) *layout {
	l := newLayout(catalog, keyspace)
	for _, r := range ranges {
		if kv.KeyspaceOf(r.Span.Start) != keyspace.ID {
			continue
		}
		nodes := r.Voters()
		if i := slices.Index(nodes, r.Leader); i > 0 {
			nodes[0], nodes[i] = nodes[i], nodes[0]
		}
		if l.homes = append(l.homes, home{start: r.Span.Start, nodes: nodes}); l.byToken == nil {
			l.partitions = append(l.partitions, partition{name: fmt.Sprint("range ", r.ID)})
		}
	}
	return l
}

// created returns the layout that a new keyspace would have.
func created(catalog *kv.Catalog, keyspace *kv.Keyspace) (*layout, error) {
	seeds, err := rebalance.Seeds(catalog, keyspace, catalog.Members())
	if err != nil {
		return nil, err
	}
	l := newLayout(catalog, keyspace)
	if l.byToken != nil {
		for _, seed := range seeds {
			l.homes = append(l.homes, home{start: seed.Span.Start, nodes: seed.Nodes})
		}
	}
	return l, nil
}

// cut gives a layout the ranges that halving by size would, and deals them out to the nodes in turn.
func (l *layout) cut(catalog *kv.Catalog, sorted []sampled) {
	total, members := 0.0, catalog.Members()
	for _, s := range sorted {
		total += s.bytes
	}
	each := total
	for each > float64(catalog.Settings.RangeMaxBytes) {
		each /= 2
	}
	begin := func(key string) {
		n := len(l.homes)
		next := home{start: l.keyspace.Key(key)}
		if n < len(members) {
			next.nodes, _ = rebalance.Place(catalog, slices.Concat(members[n:], members[:n])) // as it could for the seed
		} else {
			next.nodes = l.homes[n%len(members)].nodes
		}
		l.homes, l.partitions = append(l.homes, next), append(l.partitions, partition{name: fmt.Sprint("range ", n+1)})
	}
	begin("")
	before := 0.0
	for i, s := range sorted {
		if i > 0 && s.key != sorted[i-1].key && before+s.bytes/2 > each*float64(len(l.homes)) {
			begin(s.key)
		}
		before += s.bytes
	}
}

// homeOf returns the index of a stored key's home.
func (l *layout) homeOf(stored string) int {
	return sort.Search(len(l.homes), func(i int) bool { return l.homes[i].start > stored }) - 1
}

func (l *layout) nodesOf(key string) []kv.NodeID { return l.homes[l.homeOf(l.keyspace.Key(key))].nodes }

// add counts bytes on every node that holds a key, and work on its leader.
func (l *layout) add(key string, a amount) {
	stored := l.keyspace.Key(key)
	index := l.homeOf(stored)
	for _, id := range l.homes[index].nodes {
		if l.nodes[id] == nil {
			l.nodes[id] = &amount{}
		}
		l.nodes[id].bytes += a.bytes
	}
	l.nodes[l.homes[index].nodes[0]].work += a.work
	if l.byToken != nil {
		index = l.byToken[kv.PartitionOf(stored)]
	}
	l.partitions[index].add(a)
}

// fanout returns how many partitions the keys with a prefix lie in.
func (l *layout) fanout(prefix string) int {
	region := l.keyspace.Region(prefix, kv.PrefixEnd(prefix))
	switch {
	case region.Sieve != nil:
		return len(l.partitions)
	case l.byToken != nil:
		return 1
	}
	end, _ := slices.BinarySearchFunc(l.homes, region.End, func(h home, key string) int { return cmp.Compare(h.start, key) })
	return end - l.homeOf(region.Start)
}
