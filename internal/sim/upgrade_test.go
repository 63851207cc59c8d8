package sim

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/replica"
	"github.com/rangekv/rangekv/rpc"
)

func (c *Cluster) install(release kv.Protocols, nodes ...kv.NodeID) {
	c.t.Helper()
	for _, id := range nodes {
		c.Node(id).Install(release)
		c.RunUntilReady()
	}
}

func holdUpgrade(held bool) kv.Request {
	return kv.Request{Op: kv.OpConfigure, Value: kv.JSON(kv.Setting{Name: "upgrade.held", Value: fmt.Sprint(held)})}
}

// wantProtocol checks the catalog, and the entry that a write then makes.
func (c *Cluster) wantProtocol(want kv.Protocol) {
	c.t.Helper()
	c.Run(time.Second)
	expect(c, "the cluster's protocol", c.Catalog().Protocol, want)
	var logged kv.Protocol
	c.interceptRaft(func(_ Packet, m replica.Message) bool {
		for _, command := range commands(m) {
			if m.Range == userRange {
				logged = command.Protocol
			}
		}
		return false
	})
	c.NewClient().Put(key, "new")
	expect(c, "an entry's protocol", logged, want)
}

func TestTheProtocolRisesOnlyOnceEveryNodeSpeaksIt(t *testing.T) {
	c, _ := stage(t, 1)
	c.install(nextRelease, 3, 1)
	c.wantProtocol(nextRelease.Oldest)
	c.install(nextRelease, 2)
	c.wantProtocol(nextRelease.Newest)

	c.blackout()
	c.wantProtocol(nextRelease.Newest)
	c.install(kv.Protocols{Oldest: nextRelease.Newest, Newest: nextRelease.Newest + 1}, 1, 2, 3)
	c.wantProtocol(nextRelease.Newest + 1)
	c.CheckSettled()
}

func TestADeadNodeHoldsTheProtocolBackUntilItIsRemoved(t *testing.T) {
	t.Parallel()
	c := New(t, Options{Seed: 1, Nodes: 4, Settings: map[string]string{"node.dead_after": "2s"}})
	c.Node(4).Destroy()
	c.install(nextRelease, 1, 2, 3)
	c.Run(5 * time.Second)
	c.wantProtocol(nextRelease.Oldest)
	c.NewClient().Do(kv.Request{Op: kv.OpDecommission, Value: kv.JSON(kv.Decommission{Node: 4})})
	c.Run(5 * time.Second)
	c.wantProtocol(nextRelease.Newest)
}

func TestAHeldUpgradeCanBeRolledBack(t *testing.T) {
	c, client := stage(t, 1)
	client.Do(holdUpgrade(true))
	c.install(nextRelease, 1, 2, 3)
	c.wantProtocol(nextRelease.Oldest)
	c.install(kv.Spoken, 2)
	client.Do(holdUpgrade(false))
	c.wantProtocol(nextRelease.Oldest)

	client.Do(holdUpgrade(true))
	c.install(nextRelease, 2)
	client.Do(holdUpgrade(false))
	c.wantProtocol(nextRelease.Newest)
}

func TestAReleaseThatDoesNotSpeakTheProtocolCannotJoin(t *testing.T) {
	c, client := stage(t, 1)
	c.install(nextRelease, 1, 2, 3)
	for why, release := range map[string]kv.Protocols{"too old": kv.Spoken, "too new": {Oldest: nextRelease.Newest + 1, Newest: nextRelease.Newest + 1}} {
		c.release = release
		reply := client.Start(kv.Request{Op: kv.OpRegister, Value: kv.JSON(c.newMember(""))}).Wait()
		c.wantCode(reply, kv.Refused)
		expect(c, "it says why", strings.Contains(string(reply.Value), why), true)
	}
	expect(c, "nodes", len(c.Catalog().Nodes), 3)
}

func TestANodeThatGoesBackAsTheProtocolRisesAppliesNothingOfIt(t *testing.T) {
	for _, first := range []string{"a catalog", "an entry"} {
		t.Run(first, func(t *testing.T) {
			c, client := stage(t, 1)
			client.Do(holdUpgrade(true))
			c.install(nextRelease, 2, 1, 3)
			late := c.Node(3)
			late.Kill()
			applied := c.Leader(Key(key)).status(key).Applied
			client.Do(holdUpgrade(false))
			c.wantProtocol(nextRelease.Newest)
			c.Intercept = func(p Packet) bool {
				m, raft := p.Raft()
				if first == "a catalog" {
					return p.To == late.ID && raft
				}
				return p.To == late.ID && p.Channel == rpc.DataChannel && len(p.Message) > 1 && m.Range != userRange
			}
			late.Install(kv.Spoken)
			c.RunUntil("the node stops", func() bool { return late.Halted != nil })
			expect(c, "it says why", strings.Contains(late.Halted.Error(), "too old"), true)
			expect(c, "it has applied nothing new", late.status(key).Applied <= applied, true)

			c.RunUntil("the node is down", func() bool { return !late.Up() })
			c.Heal()
			late.gone, late.Halted = false, nil
			c.install(nextRelease, late.ID)
			c.CheckSettled()
		})
	}
}
