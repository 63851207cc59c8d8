package sim

import (
	"testing"
	"time"

	"github.com/rangekv/rangekv/internal/host"
	"github.com/rangekv/rangekv/rpc"
)

// leaveBehind restarts node 3 once the log has moved on without it, and returns
// when its snapshot has been offered.
func (c *Cluster) leaveBehind(client *Client, writes int) {
	c.Node(3).Kill()
	c.Run(time.Second)
	client.overwrite(key, writes)
	c.Node(3).Start()
	offered := false
	c.Intercept = func(p Packet) bool {
		offered = offered || p.Channel == rpc.BulkChannel
		return false
	}
	c.RunUntil("a snapshot is offered", func() bool { return offered })
}

func TestASlowSnapshotIsNeededOnlyOnce(t *testing.T) {
	c, client := stage(t, 1, "range.max_bytes", "64KiB")
	c.leaveBehind(client, 100)
	c.Node(3).Stall(host.BackgroundLane)
	client.overwrite(key, 150)
	c.Node(3).Unstall()
	c.CheckSettled()
	expect(c, "snapshots installed", c.Node(3).Host.Counters.Snapshots.Load(), 1)
}

func TestAStalledSnapshotLeavesTheLogBounded(t *testing.T) {
	c, client := stage(t, 1, "range.max_bytes", "16KiB")
	c.leaveBehind(client, 100)
	c.Node(3).Stall(host.BackgroundLane)
	client.overwrite(key, 400)
	if size := c.Node(1).logBytes(); size > 150_000 {
		c.Failf("the leader keeps %d bytes of log", size)
	}
	c.Node(3).Unstall()
	c.CheckSettled()
}

func TestPowerLossAtEachStepOfASnapshotLeavesReplicasEqual(t *testing.T) {
	c, client := stage(t, 1, "range.max_bytes", "16KiB")
	for step, installed := 0, false; !installed; step += 2 {
		c.leaveBehind(client, 70)
		c.runEvents(step)
		installed = c.Node(3).Host.Counters.Snapshots.Load() > 0
		c.Node(3).powerCycle()
		c.RunUntilReady()
		c.CheckSettled()
	}
}

func TestAChildsSnapshotWaitsForItsStaleParentToShrink(t *testing.T) {
	c, client := stage(t, 1, "range.max_bytes", "16KiB")
	c.Node(3).Kill()
	c.Run(time.Second)
	client.Split("m")
	client.overwrite("apple", 100)
	client.overwrite(key, 100)

	c.deafen(3)
	c.Node(3).Start()
	c.RunUntil("the child is offered", func() bool { return c.Node(1).Host.Counters.SnapshotBytes.Load() > 0 })
	c.Run(time.Second)
	expect(c, "the owner of the key on node 3", c.Node(3).status(key).ID, userRange)

	c.Heal()
	c.CheckSettled()
	expect(c, "snapshots installed", c.Node(3).Host.Counters.Snapshots.Load(), 2)
}
