package sim

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/rangekv/rangekv/internal/host"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rangestore"
	"github.com/rangekv/rangekv/replica"
)

func TestANodeOnAnOldCopyOfItsDirectoryStopsAtEveryStart(t *testing.T) {
	c, client := stage(t, 2)
	n := c.Node(1)
	restore := n.Backup()
	client.Put(key, "new")
	c.Run(3 * time.Second)
	n.Kill()
	restore()
	for range 2 {
		n.gone, n.Halted = false, nil
		n.Start()
		c.wantNoStaleRead(n)
		c.RunUntil("the node stops", func() bool { return !n.Up() })
		expect(c, "it gives the remedy", strings.Contains(fmt.Sprint(n.Halted), rangestore.Remedy), true)
		expect(c, "the key", client.Get(key), "new")
		client.Put("other", "value")
	}
	expect(c, "the others run", c.Node(2).Up() && c.Node(3).Up(), true)
}

func TestANearlyFullDiskRefusesOnlyPutsAndOnlyWhileItIsFull(t *testing.T) {
	const capacity = 10 << 30
	for name, id := range map[string]kv.NodeID{"leader": 1, "follower": 3} {
		t.Run(name, func(t *testing.T) {
			c, client := stage(t, 2)
			leave := func(free int64) {
				c.Node(id).SetDisk(kv.Disk{Free: free, Capacity: capacity})
				c.Run(time.Second)
			}
			put, remove := kv.Request{Op: kv.OpPut, Key: Key(key)}, kv.Request{Op: kv.OpDelete, Key: Key(key)}

			leave(1 << 20)
			c.wantCode(client.Start(remove).Wait(), kv.DiskFull)

			leave(200 << 20)
			c.wantCode(client.Start(put).Wait(), kv.DiskFull)
			c.wantCode(client.Start(increment).Wait(), kv.DiskFull)
			expect(c, "the key", client.Get(key), "old")
			client.Do(remove)
			expect(c, "the deleted key", client.Get(key), "")

			leave(capacity / 2)
			client.Put(key, "new")
			c.CheckSettled()
		})
	}
}

func TestAHungDiskLosesItsLeadershipsWithinThreeSeconds(t *testing.T) {
	for name, busy := range map[string]bool{"busy": true, "idle": false} {
		t.Run(name, func(t *testing.T) {
			c, client := stage(t, 1)
			client.Split("m")
			c.Run(5 * time.Second)
			hung, keys := c.Node(1), []string{systemKey, Key("apple"), Key(key)}
			for _, stored := range keys {
				expect(c, "the first leader", c.Leader(stored).ID, hung.ID)
			}
			for lane := range host.Lanes {
				hung.Stall(lane)
			}
			if busy {
				hung.askPut("stuck")
			}
			c.Run(3 * time.Second)
			for _, stored := range keys {
				leader := c.Leader(stored)
				expect(c, "another node leads", leader != nil && leader != hung, true)
			}
			c.writeThroughSuccessor()
		})
	}
}

func TestAFollowerFarBehindTakesOnlyWhatItCanHold(t *testing.T) {
	// Each range lacks too little to reach a bound of its own.
	const ranges, writes, valueBytes = 24, 5, 1 << 20
	c, client := stage(t, 1)
	behind, value := c.Node(3), strings.Repeat("x", valueBytes)
	keyOf := func(i int) string { return fmt.Sprintf("key%02d", i) }
	for i := range ranges {
		client.Split(keyOf(i))
	}
	c.Run(time.Second)
	c.interceptRaft(func(p Packet, m replica.Message) bool { return m.Range != kv.SystemRange && p.To == behind.ID })
	for i := range ranges * writes {
		client.Put(keyOf(i%ranges), value)
	}

	logged := map[kv.RangeID]uint64{}
	c.interceptRaft(func(p Packet, m replica.Message) bool {
		if p.From == behind.ID && m.Raft.GetType() == raftpb.MsgAppResp && !m.Raft.GetReject() {
			logged[m.Range] = max(logged[m.Range], m.Raft.GetIndex())
		}
		return false
	})
	behind.Stall(host.ApplyLane)
	c.Run(3 * time.Second)
	held := 0
	for i := range ranges {
		status := behind.status(keyOf(i))
		held += int(max(logged[status.ID], status.Applied)-status.Applied) * valueBytes
	}
	if budget := behind.Host.QueueBytes; held < budget/2 || held > budget*5/4 {
		c.Failf("it holds %d MiB of entries, with a budget of %d", held>>20, budget>>20)
	}

	behind.Unstall()
	for i := range ranges {
		c.RunUntil("it catches up", func() bool { return behind.status(keyOf(i)).Applied == c.Node(1).status(keyOf(i)).Applied })
	}
}
