package kv

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"math"
	"slices"
	"strings"
)

// Hash is the one function that partitions and placement rest on, and so never
// changes. It is 64-bit FNV-1a, whose bits are then mixed as MurmurHash3 ends.
func Hash(text string) uint64 {
	sum := fnv.New64a()
	_, _ = sum.Write([]byte(text)) // it never fails
	h := sum.Sum64()
	h = (h ^ h>>33) * 0xff51afd7ed558ccd
	h = (h ^ h>>33) * 0xc4ceb9fe1a85ec53
	return h ^ h>>33
}

// Partition returns the bucket or the token of a user's key.
func (s *KeyspaceSpec) Partition(userKey string) int {
	if s.Separator != "" {
		userKey, _, _ = strings.Cut(userKey, s.Separator)
	}
	return int(Hash(userKey) % uint64(s.Partitions()))
}

// Key returns the stored form of a user's key.
func (k *Keyspace) Key(userKey string) string {
	if k.ID.Class() != Hashed {
		return k.ID.Key(userKey)
	}
	return k.ID.PartitionKey(k.Partition(userKey), userKey)
}

// Region returns where a user's span is stored. An empty bound is open.
func (k *Keyspace) Region(start, end string) Region {
	switch {
	case !k.ID.Class().Partitioned():
		return Region{Span: k.ID.Span(start, end)}
	case k.ID.Class() == Hashed && k.inOnePartition(start, end):
		return Region{Span: k.ID.PartitionSpan(k.Partition(start), start, end)}
	}
	return k.ID.Across(k.Partitions(), start, end)
}

func (s *KeyspaceSpec) inOnePartition(start, end string) bool {
	if end == "" {
		return s.Partitions() == 1
	}
	tenant, _, separated := strings.Cut(start, s.Separator)
	return s.Partitions() == 1 || end <= start+"\x00" || s.Separator != "" && separated && end <= PrefixEnd(tenant+s.Separator)
}

// Across returns the region of a user's span in each of the first partitions.
func (id KeyspaceID) Across(partitions int, start, end string) Region {
	return Region{Start: id.PartitionKey(0, ""), End: id.PartitionKey(partitions, ""), Sieve: &Sieve{Low: start, High: end}}
}

// VirtualNodes is how many a node of the unit weight has on a ring.
const VirtualNodes = 32

// VirtualNode is one of a node's places on a ring.
type VirtualNode struct {
	Node NodeID
	// Token is where its arc begins. Of several at one token, Rank gives the order.
	Token int
	Rank  uint64
}

// Ring returns, in order, the virtual nodes that a keyspace gives some nodes.
func (k *Keyspace) Ring(nodes []Node) (ring []VirtualNode) {
	for _, node := range nodes {
		for i := range int(min(max(math.Round(VirtualNodes*node.Weight/k.UnitWeight), 1), MaxPartitions)) {
			h := Hash(fmt.Sprintf("node %d token %d", node.ID, i))
			ring = append(ring, VirtualNode{Node: node.ID, Token: int(h % MaxPartitions), Rank: h})
		}
	}
	slices.SortFunc(ring, func(a, b VirtualNode) int { return cmp.Or(cmp.Compare(a.Token, b.Token), cmp.Compare(a.Rank, b.Rank)) })
	return ring
}

// Fanout returns how many partitions a region of the keyspace touches. Those of
// a ring are its arcs. No split changes it.
func (c *Catalog) Fanout(k *Keyspace, region Region) int {
	switch {
	case region.Sieve == nil:
		return 1
	case k.Scheme == RingScheme:
		return len(c.Arcs(k))
	}
	return k.Partitions()
}

// CheckFanout refuses a request that touches more partitions than the keyspace allows.
func (s *KeyspaceSpec) CheckFanout(partitions int, ofSpan bool) error {
	if s.MaxFanout == 0 || partitions <= s.MaxFanout {
		return nil
	}
	remedy := "name fewer keys at once"
	if ofSpan && s.Separator != "" {
		remedy = fmt.Sprintf("give a prefix that ends with %q", s.Separator)
	} else if ofSpan {
		remedy = "read or write keys by name, or use a global index"
	}
	return Errorf(TooWide, "the request touches %d partitions, and the keyspace %s allows %d: %s, "+
		"or raise the budget with 'rangekv keyspace set %[2]s --max-fanout N'", partitions, s.Name, s.MaxFanout, remedy)
}

// Arcs returns the virtual nodes of a ring that begin an arc: the first at each token.
func (c *Catalog) Arcs(k *Keyspace) []VirtualNode {
	return slices.CompactFunc(k.Ring(c.Members()), func(a, b VirtualNode) bool { return a.Token == b.Token })
}

// MeanWeight returns that of the members, which a new ring takes as its UnitWeight.
func (c *Catalog) MeanWeight() (weight float64) {
	members := c.Members()
	for _, node := range members {
		weight += node.Weight
	}
	return weight / float64(len(members))
}
