package control

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rebalance"
)

// cluster has its two ranges on its first three nodes. A node is live unless states says otherwise.
type cluster struct {
	*Control
	states map[kv.NodeID]kv.NodeState
	disk   kv.Disk
}

func nodeIn(rack string, i int) kv.Node {
	return kv.Node{Token: fmt.Sprint("token", i), Addr: fmt.Sprint("addr", i), Locality: kv.Locality("rack=" + rack), Weight: 1}
}

// newCluster has a node for each letter of racks.
func newCluster(t *testing.T, survive kv.Level, racks string) *cluster {
	t.Helper()
	var nodes []kv.Node
	for i, rack := range racks {
		nodes = append(nodes, nodeIn(string(rack), i))
	}
	catalog, err := Found("test", nodes, kv.InitSpec{Replicas: 3, Survive: survive})
	if err != nil {
		t.Fatal(err)
	}
	c := &cluster{states: map[kv.NodeID]kv.NodeState{}}
	c.Control = New(0, 1, Records{}, catalog, func(n kv.Node) rebalance.Node {
		state, ok := c.states[n.ID]
		if !ok {
			state = kv.Live
		}
		return rebalance.Node{Node: n, State: state, Disk: c.disk}
	})
	return c
}

func (c *cluster) pass() {
	now := c.balancer.plannedAt + time.Second
	view, _ := c.BeginPlan(now)
	c.TakePlan(now, &view, rebalance.Next(view))
}

func (c *Control) published(kind kv.RangeState, reason string, results ...kv.Descriptor) {
	c.replicate(kv.OpPublish, kv.Publication{Kind: kind, Reason: reason, Results: results, Bytes: make([]int64, len(results))})
}

func answerTo[T any](t *testing.T, c *Control, op kv.Op, body any) T {
	t.Helper()
	value, err := kv.ParseJSON[T](c.replicate(op, body).Value)
	if err != nil {
		t.Fatal(err)
	}
	return value
}

func wantEvents(t *testing.T, c *Control, want ...string) {
	t.Helper()
	var got []string
	for _, event := range answerTo[[]kv.Event](t, c, kv.OpEvents, nil) {
		got = append(got, event.What+": "+event.Reason)
	}
	if !slices.Equal(got, want) {
		t.Errorf("the events are %q, want %q", got, want)
	}
}

// listed describes a range whose one replica has its node's ID.
func listed(id kv.RangeID, start, end string, epoch kv.Epoch, node kv.NodeID) kv.Descriptor {
	return kv.Descriptor{
		ID: id, Span: kv.DefaultKeyspace.Span(start, end), Epoch: epoch,
		Replicas: []kv.Replica{{ID: kv.ReplicaID(node), Node: node}}, LastReplica: kv.ReplicaID(node),
	}
}

// reshaped has split, merged again and moved.
func reshaped(t *testing.T) *Control {
	t.Helper()
	c := founded(t)
	c.published(kv.Splitting, "it is large", listed(2, "", "m", 2, 1), listed(3, "m", "", 2, 1))
	for range 2 {
		c.published(kv.Merging, "it is small", listed(2, "", "", 3, 1))
	}
	c.published(kv.Moving, "", listed(2, "", "", 7, 2))
	return c
}

func TestEachChangeIsAnnouncedOnceWithItsReason(t *testing.T) {
	wantEvents(t, reshaped(t), `split at "m" into range 3: it is large`, "took in range 3: it is small",
		"replicas went from nodes [1] to nodes [2]: an operator asked")
}

func TestOnlyTheLatestEventsAreKept(t *testing.T) {
	c := founded(t)
	for i := range keptEvents + 5 {
		c.event("node", 0, "a reason", "%d", i)
	}
	stored := map[string]bool{}
	for _, write := range c.batch.Writes {
		if key := kv.UserKey(write.Key); write.Op == kv.OpDelete {
			delete(stored, key)
		} else if strings.HasPrefix(key, eventPrefix) {
			stored[key] = true
		}
	}
	if events := answerTo[[]kv.Event](t, c, kv.OpEvents, nil); len(events) != keptEvents || len(stored) != keptEvents || events[0].What != "5" {
		t.Errorf("%d are listed from %q on, and %d stored", len(events), events[0].What, len(stored))
	}
}

func TestAnAuditCondemnsOnlyWhatTheDirectoryHasOutlived(t *testing.T) {
	c, m := reshaped(t), kv.Key(kv.DefaultKeyspace.Key("m"))
	for name, h := range map[string]struct {
		kv.Holding
		obsolete bool
	}{
		"listed":                 {kv.Holding{Range: 2, Replica: 2, Epoch: 7}, false},
		"listed and behind":      {kv.Holding{Range: 2, Replica: 2, Epoch: 4}, false},
		"moved away":             {kv.Holding{Range: 2, Replica: 1, Epoch: 3}, true},
		"a new learner":          {kv.Holding{Range: 2, Replica: 3}, false},
		"merged away":            {kv.Holding{Range: 3, Replica: 1, Start: m, Epoch: 2}, true},
		"a child not yet listed": {kv.Holding{Range: 4, Replica: 2, Start: m, Epoch: 8}, false},
	} {
		if got := answerTo[[]kv.Holding](t, c, kv.OpAudit, []kv.Holding{h.Holding}); len(got) == 1 != h.obsolete {
			t.Errorf("%s: the audit condemns %v", name, got)
		}
	}
}

func TestADecommissionThatCannotFinishIsRefusedWithItsReason(t *testing.T) {
	for reason, c := range map[string]struct {
		racks  string
		node   kv.NodeID
		adjust func(*cluster)
	}{
		"there is no node 9":     {"abca", 9, func(*cluster) {}},
		"need 3 nodes":           {"abc", 1, func(*cluster) {}},
		"would go with rack=a":   {"abca", 2, func(*cluster) {}},
		"and there are 2":        {"abca", 1, func(c *cluster) { c.states[4] = kv.Dead }},
		"has no quorum":          {"abca", 1, func(c *cluster) { c.states[2], c.states[3] = kv.Suspect, kv.Suspect }},
		"have no room":           {"abca", 1, func(c *cluster) { c.disk = kv.Disk{Free: 1 << 20, Capacity: 1 << 40} }},
		"is set":                 {"abca", 1, func(c *cluster) { c.replicate(kv.OpConfigure, kv.Setting{Name: "rebalance.paused", Value: "true"}) }},
		"without it, 3 replicas": {"abca", 1, func(c *cluster) { c.replicate(kv.OpDecommission, kv.Decommission{Node: 4}) }},
	} {
		cluster := newCluster(t, "", c.racks)
		c.adjust(cluster)
		version := cluster.catalog.Version
		_, err := cluster.decommission(kv.Decommission{Node: c.node})
		if err == nil || !strings.Contains(err.Error(), reason) || cluster.catalog.Version != version {
			t.Errorf("got %v, want a refusal that says %q and changes nothing", err, reason)
		}
	}
}

func TestALeavingNodeIsRemovedOnlyOnceEmpty(t *testing.T) {
	c := newCluster(t, "", "abcab")
	for _, node := range []kv.NodeID{1, 5} {
		c.replicate(kv.OpDecommission, kv.Decommission{Node: node})
	}
	if c.pass(); len(c.nodes()) != 5 {
		t.Error("a live node was removed before it said that it was empty")
	}
	if c.depart(1).Number == 0 || c.depart(5).Number != 0 {
		t.Error("want node 1 to be needed still, and node 5 not")
	}
	for node, want := range map[kv.NodeID]kv.Code{1: kv.OK, 5: kv.Refused} {
		if got := c.replicate(kv.OpDecommission, kv.Decommission{Node: node, Cancel: true}).Code; got != want {
			t.Errorf("cancelling for node %d gave %v, want %v", node, got, want)
		}
	}
	wantEvents(t, c.Control, "node 1 is being decommissioned: an operator asked", "node 5 is being decommissioned: an operator asked",
		"node 5 is removed: it holds no replica", "node 1 is to stay after all: an operator asked")
}

func TestADeathAndAReturnAreEachAnnouncedOnce(t *testing.T) {
	c := newCluster(t, "", "abc")
	for _, state := range []kv.NodeState{kv.Suspect, kv.Dead, kv.Dead, kv.Live, kv.Live} {
		c.states[3] = state
		c.pass()
	}
	wantEvents(t, c.Control, "node 3 is dead: it has been silent for node.dead_after, or another has its address", "node 3 is back: it answers again")
}

func TestSurviveWidensWithTheLocalitiesUnlessItWasChosen(t *testing.T) {
	for chosen, want := range map[kv.Level]kv.Level{"": kv.RackLevel, kv.NodeLevel: kv.NodeLevel} {
		c := newCluster(t, chosen, "aab")
		joined := func(rack string, i int) kv.Level {
			return answerTo[kv.Catalog](t, c.Control, kv.OpRegister, nodeIn(rack, i)).Settings.Survive
		}
		if two, three := joined("b", 3), joined("c", 4); two != kv.NodeLevel || three != want {
			t.Errorf("from %q, survive is %s with two racks and %s with three", chosen, two, three)
		}
	}
}
