package control

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rangekv/rangekv/kv"
)

func placing(keyspace, prefix string, leaderOn kv.Locality) kv.PlacementChange {
	return kv.PlacementChange{Keyspace: keyspace, Prefix: kv.Key(prefix), LeaderOn: leaderOn}
}

func TestPlacementsAreKeptInOrderAndRetriesChangeNothing(t *testing.T) {
	c := newCluster(t, kv.RackLevel, "abc")
	before := c.catalog
	clearing := placing("default", "c", "")
	clearing.Clear = true
	for _, change := range []kv.PlacementChange{
		placing("default", "b", "rack=a"), placing("default", "c", "rack=a"), placing("default", "a", "rack=b"), placing("default", "b", "rack=c"), clearing,
	} {
		if first, again := c.replicate(kv.OpPlace, change), c.replicate(kv.OpPlace, change); first.Number != 1 || again.Number != 0 || again.Code != kv.OK {
			t.Fatalf("%+v gave %+v, and then %+v", change, first, again)
		}
	}
	if got := fmt.Sprint(c.catalog.Keyspace(kv.DefaultKeyspace).Placements, before.Keyspace(kv.DefaultKeyspace).Placements); got != "[{a  rack=b} {b  rack=c}] []" {
		t.Errorf("the placements, and those of the old catalog, are %s", got)
	}
	if events := answerTo[[]kv.Event](t, c.Control, kv.OpEvents, nil); len(events) != 5 || events[0].What != `in default, the prefix "b" is to be led on rack=a` {
		t.Errorf("the events are %v", events)
	}
}

func TestPlacementsThatCannotBeKeptAreRefused(t *testing.T) {
	c := newCluster(t, kv.RackLevel, "aaabc")
	c.replicate(kv.OpCreateKeyspace, kv.KeyspaceSpec{Name: "hashed", Scheme: kv.HashScheme})
	c.replicate(kv.OpCreateKeyspace, kv.KeyspaceSpec{Name: "full", Scheme: kv.RangeScheme})
	for i := range maxPlacements {
		c.replicate(kv.OpPlace, placing("full", fmt.Sprint(i), "rack=a"))
	}
	for want, change := range map[string]kv.PlacementChange{
		"no keyspace":        placing("missing", "a", "rack=a"),
		"the cluster's own":  placing("system", "a", "rack=a"),
		"the scheme hash":    placing("hashed", "a", "rack=a"),
		"which is the limit": placing("full", "a", "rack=a"),
		"the limit is 512":   placing("default", strings.Repeat("a", maxPlacedPrefixBytes+1), "rack=a"),
		"failure domains":    {Keyspace: "default", Placement: kv.Placement{On: "rack=a"}},
	} {
		if reply := c.replicate(kv.OpPlace, change); reply.Code == kv.OK || !strings.Contains(string(reply.Value), want) {
			t.Errorf("got %v %s, want %q", reply.Code, reply.Value, want)
		}
	}
	if reply := c.replicate(kv.OpPlace, placing("full", "0", "rack=b")); reply.Number != 1 {
		t.Errorf("replacing one of a full map gave %v %s", reply.Code, reply.Value)
	}
}
