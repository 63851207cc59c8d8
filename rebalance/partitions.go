package rebalance

import (
	"cmp"
	"iter"
	"slices"

	"github.com/rangekv/rangekv/kv"
)

// Partition is a bucket of a hash keyspace or an arc of a ring, and where it belongs.
type Partition struct {
	// First and End bound its buckets or tokens. End is not among them.
	First, End int
	// Nodes are those that it prefers, its leader first. There are none if the
	// rule on failure domains cannot be met.
	Nodes []kv.NodeID
}

// span returns the partition's stored keys. The first and the last reach to the ends of the keyspace.
func (part Partition) span(keyspace *kv.Keyspace) kv.Span {
	span := keyspace.ID.Span("", "")
	if part.First > 0 {
		span.Start = keyspace.ID.PartitionKey(part.First, "")
	}
	if part.End < keyspace.Partitions() {
		span.End = keyspace.ID.PartitionKey(part.End, "")
	}
	return span
}

// Partitions lays a hashed keyspace out over members. The dead ones keep their
// arcs' boundaries, and get no replica.
func Partitions(settings kv.Settings, keyspace *kv.Keyspace, members []kv.Node, dead []kv.NodeID) []Partition {
	alive := slices.DeleteFunc(slices.Clone(members), func(n kv.Node) bool { return slices.Contains(dead, n.ID) })
	slices.SortFunc(alive, func(a, b kv.Node) int { return cmp.Compare(a.ID, b.ID) })
	c := newChooser(settings, alive)
	var parts []Partition
	if keyspace.Scheme == kv.RingScheme {
		parts = c.arcs(keyspace.Ring(members))
	} else {
		parts = c.buckets(keyspace)
	}
	c.dealLeaders(parts, keyspace.ID.Class() == kv.Striping)
	return parts
}

// chooser picks the nodes of partitions within the rule on failure domains.
type chooser struct {
	nodes   []kv.Node
	index   map[kv.NodeID]int
	domains []string
	// replicas is zero if the nodes cannot meet the rule.
	replicas int
}

func newChooser(settings kv.Settings, nodes []kv.Node) *chooser {
	c := &chooser{nodes: nodes, index: map[kv.NodeID]int{}, replicas: int(settings.Replicas)}
	held, room := map[string]int{}, 0
	for i, node := range nodes {
		domain := node.Domain(settings.Survive)
		c.index[node.ID], c.domains = i, append(c.domains, domain)
		held[domain]++
		room += count(held[domain] <= perDomain(c.replicas))
	}
	if room < c.replicas {
		c.replicas = 0
	}
	return c
}

// choose takes the first nodes that the rule allows. So a node that enters the
// order displaces at most one of those chosen, and changes nothing else.
func (c *chooser) choose(order iter.Seq[int]) (chosen []kv.NodeID) {
	if c.replicas == 0 {
		return nil
	}
	for i := range order {
		near := 0
		for _, id := range chosen {
			near += count(c.domains[c.index[id]] == c.domains[i])
		}
		if id := c.nodes[i].ID; near < perDomain(c.replicas) && !slices.Contains(chosen, id) {
			if chosen = append(chosen, id); len(chosen) == c.replicas {
				break
			}
		}
	}
	return chosen
}

func (c *chooser) buckets(keyspace *kv.Keyspace) []Partition {
	parts := make([]Partition, keyspace.Partitions())
	for bucket := range parts {
		parts[bucket] = Partition{First: bucket, End: bucket + 1, Nodes: c.choose(rendezvous(keyspace.ID, bucket, c.nodes))}
	}
	return parts
}

// arcs returns a partition for each token at which an arc begins, and one for
// what the last arc has beyond the ring's end.
func (c *chooser) arcs(ring []kv.VirtualNode) (parts []Partition) {
	first := 0
	for next := 0; next <= len(ring); next++ {
		end := kv.MaxPartitions
		if next < len(ring) {
			end = ring[next].Token
		}
		if end > first {
			parts, first = append(parts, Partition{First: first, End: end, Nodes: c.choose(c.heirs(ring, next-1))}), end
		}
	}
	return parts
}

// heirs yields the node of an arc, and then those that would succeed to it if
// the ones before were gone. An arc begins at its token, so they lie below it.
func (c *chooser) heirs(ring []kv.VirtualNode, arc int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for back := range ring {
			if i, alive := c.index[ring[(arc-back+len(ring))%len(ring)].Node]; alive && !yield(i) {
				return
			}
		}
	}
}

// dealLeaders puts first, in each partition, the node that leads the fewest
// buckets or tokens for its weight. Stripes are used from the first bucket on,
// so they are dealt once, in order, and never to one node twice running.
func (c *chooser) dealLeaders(parts []Partition, stripes bool) {
	if c.replicas == 0 {
		return
	}
	widest := slices.Clone(parts) // which share their Nodes
	slices.SortStableFunc(widest, func(a, b Partition) int { return cmp.Compare(b.End-b.First, a.End-a.First) })
	led, rounds := map[kv.NodeID]int{}, 3
	if stripes {
		rounds = 1
	}
	for round := range rounds {
		var barred kv.NodeID
		for _, part := range widest {
			width, best := part.End-part.First, 0
			if round > 0 {
				led[part.Nodes[0]] -= width
			}
			burden := func(id kv.NodeID) float64 { return float64(2*led[id]+width) / c.nodes[c.index[id]].Weight }
			for i, id := range part.Nodes {
				if id != barred && (part.Nodes[best] == barred || burden(id) < burden(part.Nodes[best])) {
					best = i
				}
			}
			part.Nodes[0], part.Nodes[best] = part.Nodes[best], part.Nodes[0]
			if led[part.Nodes[0]] += width; stripes {
				barred = part.Nodes[0]
			}
		}
	}
}

// Seed is one of the ranges that a keyspace begins with.
type Seed struct {
	Span kv.Span
	// Nodes are to hold it, and the first to lead it.
	Nodes []kv.NodeID
}

// Seeds returns, in order, the first ranges of a keyspace: one for each bucket
// or arc, or else one that Place puts on the candidates.
func Seeds(catalog *kv.Catalog, keyspace *kv.Keyspace, candidates []kv.Node) ([]Seed, error) {
	nodes, err := Place(catalog, candidates)
	if err != nil {
		return nil, err
	}
	if !keyspace.ID.Class().Partitioned() {
		return []Seed{{Span: keyspace.ID.Span("", ""), Nodes: nodes}}, nil
	}
	var seeds []Seed
	for _, part := range Partitions(catalog.Settings, keyspace, candidates, nil) {
		seeds = append(seeds, Seed{Span: part.span(keyspace), Nodes: part.Nodes})
	}
	return seeds, nil
}
