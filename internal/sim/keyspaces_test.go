package sim

import (
	"slices"
	"testing"
	"time"

	"github.com/rangekv/rangekv/kv"
)

func (cl *Client) createKeyspace(name string, history time.Duration) kv.KeyspaceID {
	cl.cluster.t.Helper()
	spec := kv.KeyspaceSpec{Name: name, Scheme: kv.RangeScheme, History: history}
	keyspace, err := kv.ParseJSON[kv.Keyspace](cl.Do(kv.Request{Op: kv.OpCreateKeyspace, Value: kv.JSON(spec)}).Value)
	cl.cluster.must(err)
	return keyspace.ID
}

func TestEachKeyspaceKeepsItsOwnHistory(t *testing.T) {
	c, client := stage(t, 2, "history", "10m")
	// They are in the order in which their history runs out.
	keyspaces := []kv.KeyspaceID{client.createKeyspace("brief", time.Second), kv.DefaultKeyspace, client.createKeyspace("long", 5*time.Hour)}
	var oldReads []kv.Request
	for _, id := range keyspaces {
		put := kv.Request{Op: kv.OpPut, Key: id.Key(key), Value: []byte("first")}
		oldReads = append(oldReads, kv.Request{Op: kv.OpGet, Key: put.Key, Revision: client.Do(put).Revision})
		put.Value = []byte("second")
		client.Do(put)
	}
	for gone, wait := range []time.Duration{5 * time.Minute, time.Hour, 24 * time.Hour} {
		c.age(wait)
		for _, read := range oldReads[:gone+1] {
			c.wantCode(client.Start(read).Wait(), kv.HistoryGone)
		}
		for _, read := range oldReads[gone+1:] {
			expect(c, "the old value", string(client.Do(read).Value), "first")
		}
	}
}

func TestADroppedKeyspaceLeavesEveryNodeEvenOneThatWasDown(t *testing.T) {
	c, client := stage(t, 2)
	id := client.createKeyspace("doomed", 0)
	span := id.Span("", "")
	client.Do(kv.Request{Op: kv.OpSplit, Key: id.Key("m")})
	for _, key := range []string{"a", "z", "a", "z"} {
		client.Do(kv.Request{Op: kv.OpPut, Key: id.Key(key), Value: []byte("value")})
	}
	wantHeld := func(replicas int, data bool) {
		t.Helper()
		for _, n := range c.Nodes {
			held := slices.DeleteFunc(n.Replicas(), func(r kv.ReplicaStatus) bool { return !r.Span.Overlaps(span) })
			view := n.Store.Checkpointed()
			rows, _ := view.DumpSpan(span).Next(1)
			view.Close()
			expect(c, "a node's replicas of the keyspace", len(held), replicas)
			expect(c, "a node stores its rows", len(rows) > 0, data)
		}
	}
	c.CheckSettled()
	wantHeld(2, true)

	c.Node(3).Kill()
	client.Do(kv.Request{Op: kv.OpDropKeyspace, Value: kv.JSON(kv.KeyspaceSpec{Name: "doomed"})})
	c.Run(time.Second)
	c.Node(3).Start()
	c.CheckSettled()
	wantHeld(0, false)

	c.blackout()
	c.CheckSettled()
	wantHeld(0, false)
	expect(c, "another keyspace's value", client.Get(key), "old")
	namesake := client.createKeyspace("doomed", 0)
	c.wantCode(client.Start(kv.Request{Op: kv.OpGet, Key: namesake.Key("a")}).Wait(), kv.NotFound)
}
