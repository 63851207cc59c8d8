package sim

import (
	"fmt"
	"slices"
	"testing"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rebalance"
)

func (cl *Client) view() rebalance.View {
	view, err := kv.ParseJSON[rebalance.View](cl.Do(kv.Request{Op: kv.OpView}).Value)
	cl.cluster.must(err)
	return view
}

func TestAPlacedPrefixMovesThroughTheLossOfThePlanner(t *testing.T) {
	t.Parallel()
	c := New(t, Options{Seed: 1, Nodes: 6, Localities: []kv.Locality{"cell=a", "cell=a", "cell=a", "cell=b", "cell=b", "cell=b,disk=fast"}})
	client := c.NewClient()
	keys := []string{"acme", "acme/1", "acme0"}
	for _, key := range keys {
		client.Put(key, key)
	}
	placement := kv.Placement{Prefix: "acme/", On: "cell=b", LeaderOn: "disk=fast"}
	client.Do(kv.Request{Op: kv.OpPlace, Value: kv.JSON(kv.PlacementChange{Keyspace: kv.DefaultKeyspaceName, Placement: placement})})
	c.RunUntil("the prefix begins to move", func() bool { return c.Node(4).status("acme/1").ID != 0 })
	c.Leader(systemKey).powerCycle()
	c.CheckSettled()

	placed := c.Leader(Key("acme/1")).status("acme/1")
	expect(c, "its span", placed.Span, kv.DefaultKeyspace.Span("acme/", "acme0"))
	expect(c, "its nodes and its leader", fmt.Sprint(placed.Voters(), placed.Leader), "[4 5 6] 6")
	for _, key := range keys {
		expect(c, "a value", client.Get(key), key)
	}
}

func TestANodeThatJoinsARingTakesItsArcsAndNoOtherReplicaMoves(t *testing.T) {
	t.Parallel()
	c := New(t, Options{Seed: 1, Nodes: 4})
	client := c.NewClient()
	ring, err := kv.ParseJSON[kv.Keyspace](client.Do(kv.Request{Op: kv.OpCreateKeyspace, Value: kv.JSON(kv.KeyspaceSpec{Name: "ring", Scheme: kv.RingScheme})}).Value)
	c.must(err)
	holders := map[string][]kv.NodeID{}
	locate := func(key string) []kv.NodeID {
		return client.Do(kv.Request{Op: kv.OpLocate, Key: ring.Key(key)}).Routes[0].Voters()
	}
	const keys = 100
	for i := range keys {
		key := fmt.Sprint(i)
		client.Do(kv.Request{Op: kv.OpPut, Key: ring.Key(key), Value: []byte(key)})
		holders[key] = locate(key)
	}
	added := c.AddNode("")
	c.CheckSettled()

	view := client.view()
	catalog := kv.Catalog{}
	for _, n := range view.Nodes {
		catalog.Nodes = append(catalog.Nodes, n.Node)
	}
	arcs := rebalance.Partitions(view.Settings, &ring, catalog.Nodes, nil)
	ranges := slices.DeleteFunc(view.Ranges, func(r rebalance.Range) bool { return kv.KeyspaceOf(r.Span.Start) != ring.ID })
	expect(c, "the ranges", len(ranges), len(arcs))
	for i, r := range ranges {
		expect(c, "an arc", fmt.Sprint(kv.PartitionOf(r.Span.Start), r.Voters()), fmt.Sprint(arcs[i].First, slices.Sorted(slices.Values(arcs[i].Nodes))))
	}
	for i := range keys {
		key := fmt.Sprint(i)
		expect(c, "a value", string(client.Do(kv.Request{Op: kv.OpGet, Key: ring.Key(key)}).Value), key)
		for _, id := range locate(key) {
			expect(c, "a key is on a node that had it, or the new one", id == added.ID || slices.Contains(holders[key], id), true)
		}
	}
}
