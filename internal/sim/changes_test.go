package sim

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/rangekv/rangekv/internal/access"
	"github.com/rangekv/rangekv/internal/host"
	"github.com/rangekv/rangekv/internal/route"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/replica"
	"github.com/rangekv/rangekv/rpc"
)

// stageSpare is stage with a fourth node, which holds nothing.
func stageSpare(t *testing.T) (*Cluster, *Client) {
	t.Helper()
	t.Parallel()
	return stageWith(t, Options{Nodes: 4}, 3)
}

// countCopied counts the bytes of copies that arrive from now on.
func (c *Cluster) countCopied() *int {
	bytes := new(int)
	c.Intercept = func(p Packet) bool {
		if p.Channel == rpc.BulkChannel {
			*bytes += len(p.Message)
		}
		return false
	}
	return bytes
}

func (c *Cluster) wantCopiedOnce(copied, stored int) {
	c.t.Helper()
	if copied < stored || copied > stored+stored/20 {
		c.Failf("%d bytes were sent to copy %d", copied, stored)
	}
}

func TestAPlacedSplitSendsOnlyTheChildsBytes(t *testing.T) {
	c, client := stageSpare(t)
	client.fill("apple", 60)
	client.fill(key, 30)
	copied := c.countCopied()
	c.wantCode(c.order(kv.Request{Op: kv.OpSplit, Key: Key("m"), Node: 4}), kv.OK)
	c.CheckSettled()
	expect(c, "keys on the new node", c.Node(4).status(key).Keys, 31)
	c.wantCopiedOnce(*copied, 300_000)
}

func TestACopyResumesFromItsLastGoodChunk(t *testing.T) {
	c, client := stageSpare(t)
	client.fill(key, 100)
	copied := c.countCopied()
	c.Node(1).Ask(moveOrder(Key(key), 2, 4))
	c.RunUntil("half is copied", func() bool { return *copied > 500_000 })
	c.Run(time.Millisecond / 2)
	c.CutOneWay(1, 4)
	c.Run(3 * time.Second)
	expect(c, "keys on the new node during the cut", c.Node(4).status(key).Keys, 0)
	c.Heal()
	rest := c.countCopied()
	c.CheckSettled()
	expect(c, "keys on the new node", c.Node(4).status(key).Keys, 101)
	c.wantCopiedOnce(*copied+*rest, 1_000_000)
}

func TestARetryIsAppliedOnceAcrossAMergeAndAMove(t *testing.T) {
	c, client := stageSpare(t)
	client.Split("m")
	write, first := client.incrementUnheard()
	c.wantCode(c.order(c.mergeOrder("apple")), kv.OK)
	c.wantCode(c.order(moveOrder(Key("n"), 1, 4)), kv.OK)
	expect(c, "the leader", c.Leader(Key("n")).ID, 4)
	client.DropReplies(nil)
	expect(c, "the revision", write.Wait().Revision, first.Revision)
	expect(c, "the stored counter", client.Get("n"), "1")
}

func TestTheOraclesCeilingIsStoredWhileItsRangeChangesReplicas(t *testing.T) {
	c, _ := stageSpare(t)
	oracle, ceilingKey := c.Node(3), kv.SystemKeyspace.Key("ceiling")
	moving, ceiling := false, ""
	c.interceptRaft(func(_ Packet, m replica.Message) bool {
		if !moving && slices.ContainsFunc(m.Raft.GetEntries(), func(e *raftpb.Entry) bool { return e.GetType() == raftpb.EntryConfChangeV2 }) {
			// The next ceiling is proposed in the epoch that this entry ends.
			moving = true
			oracle.Stall(host.ApplyLane)
		}
		for _, command := range commands(m) {
			for _, write := range command.Writes {
				if moving && write.Key == ceilingKey {
					ceiling = string(write.Value)
				}
			}
		}
		return false
	})
	oracle.Ask(moveOrder(systemKey, 1, 4))
	c.RunUntil("a ceiling is proposed", func() bool { return ceiling != "" })
	oracle.Unstall()
	c.Run(50 * time.Millisecond)
	view := oracle.Store.Checkpointed()
	defer view.Close()
	expect(c, "the stored ceiling", string(view.Get(ceilingKey, 0).Value), ceiling)
}

func TestAPauseInTheLoadUndoesNoSplit(t *testing.T) {
	t.Parallel()
	c := New(t, Options{Seed: 1, Settings: map[string]string{"range.busy_rate": "50", "range.cool_after": "15s"}})
	client := c.NewClient()
	load := func(d time.Duration) {
		defer c.every(4*time.Millisecond, func() {
			client.Start(kv.Request{Op: kv.OpGet, Key: Key(strconv.Itoa(c.Rand.IntN(1000)))})
		})()
		c.Run(d)
	}
	userRanges := func() int { return len(c.Node(1).Replicas()) - 1 }
	load(20 * time.Second)
	expect(c, "the load has split its range", userRanges() > 1, true)

	changes := len(c.events("split", "merge", "move"))
	c.Run(6 * time.Second)
	load(6 * time.Second)
	expect(c, "changes, after the pause", len(c.events("split", "merge", "move")), changes)
	c.RunUntil("the ranges merge once the load has gone for good", func() bool { return userRanges() == 1 })
}

func TestEmptyRangesMergeOutOfTheWayOfScans(t *testing.T) {
	t.Parallel()
	c := New(t, Options{Seed: 1, Settings: map[string]string{"range.busy_rate": "50"}})
	client, userRanges := c.NewClient(), func() int { return len(c.Node(1).Replicas()) - 1 }
	client.Put("z", "last")
	stop := c.every(4*time.Millisecond, func() {
		client.Start(kv.Request{Op: kv.OpGet, Key: Key(strconv.Itoa(c.Rand.IntN(1000)))})
	})
	c.RunUntil("gets of missing keys split their range", func() bool { return userRanges() > 2 })
	stop()
	for start := c.Now(); userRanges() > 1; c.Run(100 * time.Millisecond) {
		if rows := client.Scan(access.Listing{Keyspace: kv.Default.Name}); len(rows) != 1 || c.Now()-start > 2*time.Minute {
			t.Fatalf("after %v, a scan of %d ranges gives %v", c.Now()-start, userRanges(), rows)
		}
	}
}

func TestBusyScansOfAnEmptySpanCauseNoEndlessChanges(t *testing.T) {
	for name, starts := range map[string]int{"from its start": 0, "from within": 1000} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := New(t, Options{Seed: 1, Settings: map[string]string{"range.busy_rate": "50"}})
			client := c.NewClient()
			client.Put("z", "last")
			defer c.every(10*time.Millisecond, func() {
				start := ""
				if starts > 0 {
					start = strconv.Itoa(c.Rand.IntN(starts))
				}
				client.walk(new(route.NewWalker(route.Scan{Region: kv.Default.Region(start, ""), Limit: 1})))
			})()
			c.Run(40 * time.Second)
			changes := len(c.events("split", "merge"))
			c.Run(50 * time.Second)
			expect(c, "splits and merges, 50 seconds on", len(c.events("split", "merge")), changes)
		})
	}
}

// walk runs a scan in the background.
func (cl *Client) walk(walker *route.Walker) {
	if request, more := walker.Next(); more {
		cl.Go(request, func(reply kv.Reply) {
			if reply.Code == kv.OK {
				walker.Accept(&reply)
				cl.walk(walker)
			}
		})
	}
}

func TestAnEmptyReplicaOfARangeThatHasGoneKeepsNoNodeUnready(t *testing.T) {
	c, client := stage(t, 1)
	const gone = 99
	// A leader's last word reaches node 2, and then the range is no more.
	client.Start(kv.Request{Op: kv.OpPut, Key: Key(key)})
	packet, message := c.catchRaft(func(p Packet, m replica.Message) bool {
		return p.To == 2 && m.Range == userRange && m.Raft.GetType() == raftpb.MsgApp
	})
	c.Heal()
	message.Range, message.Raft.Entries = gone, nil
	packet.Message = message.Append(packet.Message[:1:1])
	c.Deliver(packet)
	c.RunUntil("node 2 awaits that range", func() bool { return c.Node(2).Host.Readiness() != nil })
	c.RunUntilReady()
}
