package sim

import (
	"flag"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rangekv/rangekv/change"
	"github.com/rangekv/rangekv/internal/history"
	"github.com/rangekv/rangekv/internal/salvage"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rangestore"
	"github.com/rangekv/rangekv/replica"
	"github.com/rangekv/rangekv/replica/eval"
)

var disasters = flag.Uint64("disasters", 9, "how many seeds TestSalvageHasAllThatItClaimsTo runs")

// salvage examines what some nodes would have if they lost power now, and returns a keyspace's rows too.
func (c *Cluster) salvage(t *testing.T, keyspace string, nodes ...kv.NodeID) (*salvage.Remains, map[string]kv.Row) {
	t.Helper()
	var dirs []salvage.Directory
	for _, id := range nodes {
		store, err := rangestore.Open("/data", rangestore.Options{
			Disk: c.Node(id).disk.AfterPowerLoss(), CacheBytes: 2 << 20, Logger: slog.New(slog.DiscardHandler), Fatal: func(err error) { panic(err) },
		})
		c.must(err)
		defer func() { c.must(store.Close()) }()
		dirs = append(dirs, salvage.Directory{Path: fmt.Sprint("node", id), Store: store})
	}
	remains, err := salvage.Examine(t.Context(), dirs)
	c.must(err)
	defer remains.Close()
	named, err := remains.Catalog.KeyspaceNamed(keyspace)
	c.must(err)
	rows, last := map[string]kv.Row{}, ""
	for row := range remains.Rows(named) {
		expect(c, "rows are in order", row.Key > last, true)
		rows[row.Key], last = row, row.Key
	}
	return remains, rows
}

func partOf(remains *salvage.Remains, storedKey string) salvage.Part {
	return remains.Parts[slices.IndexFunc(remains.Parts, func(p salvage.Part) bool { return p.Span.Contains(storedKey) })]
}

// ledger puts ever higher numbers in some keys, and keeps the revisions of those that were acknowledged.
type ledger map[string]map[int]kv.Revision

func (c *Cluster) startLedger(keyspace *kv.Keyspace, groups int) ledger {
	l, client := ledger{}, c.NewClient()
	for i := range groups * history.GroupKeys {
		name := history.Key(i/history.GroupKeys, i%history.GroupKeys) + "~ledger"
		l[name] = map[int]kv.Revision{}
		var put func(n int)
		put = func(n int) {
			client.Go(kv.Request{Op: kv.OpPut, Key: keyspace.Key(name), Value: []byte(strconv.Itoa(n))}, func(reply kv.Reply) {
				if reply.Code == kv.OK {
					l[name][n] = reply.Revision
					c.After(c.Between(0, 150*time.Millisecond), func() { put(n + 1) })
				}
			})
		}
		put(1)
	}
	return l
}

func (l ledger) check(c *Cluster, keyspace *kv.Keyspace, remains *salvage.Remains, rows map[string]kv.Row) {
	c.t.Helper()
	for name, acknowledged := range l {
		part, has := partOf(remains, keyspace.Key(name)), int(balance(rows[name]))
		missed, lacks := acknowledged[has+1]
		if has > len(acknowledged)+1 || lacks && (part.Fate == salvage.Complete || missed <= part.Through) || rows[name].Revision > remains.Revision {
			c.Failf("nodes %v have %s at %d, of %d acknowledged, in %+v\n%s", remains.Found, name, has, len(acknowledged), part, c.Describe())
		}
	}
}

func TestSalvageHasAllThatItClaimsTo(t *testing.T) {
	t.Parallel()
	seen := map[string]int{}
	for seed := range *disasters {
		strikeAndSalvage(t, seed, seen)
	}
	t.Log(seen)
	for _, want := range []string{"complete", "behind", "lost", "doubt", "balanced without some nodes", "SPLITTING", "MERGING", "MOVING"} {
		if seen[want] == 0 {
			t.Errorf("no seed had a case of %q", want)
		}
	}
}

// strikeAndSalvage looks at sets of survivors at several instants of a run with faults, most of them in the middle of a change.
func strikeAndSalvage(t *testing.T, seed uint64, seen map[string]int) {
	const groups = 2
	c := New(t, Options{Seed: seed, Nodes: 3 + int(seed%3), Settings: map[string]string{"history": "1s", "node.dead_after": "2s"}})
	defer c.Close()
	events := map[string]int{}
	keyspace := c.drawKeyspace(events)
	for group := range groups {
		c.NewClient().Do(kv.Request{Op: kv.OpSplit, Key: keyspace.Key(history.Key(group, 1))})
	}
	c.Run(time.Second)
	writes, tellers := c.startLedger(keyspace, groups), openBank(team{cluster: c, keyspace: keyspace.Name, groups: groups, counts: events})
	end := c.now + 6*time.Second
	c.changeRanges(end, keyspace, groups, events)
	c.changeRanges(end, keyspace, groups, events)
	c.injectFaults(end, events)
	for c.now < end {
		c.Run(c.Between(0, 500*time.Millisecond))
		state := kv.RangeState(c.Rand.IntN(4))
		if c.Within(time.Second, func() bool { return c.midway(state) }) {
			seen[state.String()]++
		}
		c.Run(c.Between(0, 4*time.Millisecond))
		var survivors []kv.NodeID
		for _, i := range c.Rand.Perm(len(c.Nodes))[:1+c.Rand.IntN(len(c.Nodes))] {
			survivors = append(survivors, kv.NodeID(i+1))
		}
		remains, rows := c.salvage(t, keyspace.Name, survivors...)
		writes.check(c, keyspace, remains, rows)
		whole := len(remains.Doubts) == 0
		for _, part := range remains.Parts {
			seen[string(part.Fate)]++
			whole = whole && part.Fate == salvage.Complete
		}
		if seen["doubt"] += len(remains.Doubts); whole {
			tellers.checkTotal(slices.Collect(maps.Values(rows)))
			seen["balanced without some nodes"] += min(len(remains.Absent), 1)
		} else if len(remains.Absent) == 0 {
			c.Failf("with every node, the parts are %+v, and the doubts %+v\n%s", remains.Parts, remains.Doubts, c.Describe())
		}
	}
}

// midway reports whether any replica is in a state or, for kv.Active, holds a transaction's writes.
func (c *Cluster) midway(state kv.RangeState) bool {
	for _, n := range c.Nodes {
		if !n.Up() {
			continue
		}
		for r := range n.Host.All {
			if r.State().Change.State() == state && (state != kv.Active || r.State().Pending.Write != 0) {
				return true
			}
		}
	}
	return false
}

func TestSalvageTakesAWriteThatAFollowerDidNotKnowWasCommitted(t *testing.T) {
	c, client := stage(t, 1)
	c.Isolate(3)
	revision := client.Put(key, "new")
	for _, survivors := range [][]kv.NodeID{{2}, {3, 2}, {2, 3}} {
		remains, rows := c.salvage(t, "default", survivors...)
		expect(c, "the key", string(rows[key].Value), "new")
		expect(c, "it is known to be complete", partOf(remains, Key(key)).Fate == salvage.Complete, len(survivors) == 2)
	}
	remains, rows := c.salvage(t, "default", 3)
	expect(c, "the key", string(rows[key].Value), "old")
	expect(c, "its fate", partOf(remains, Key(key)).Fate, salvage.Behind)
	expect(c, "the write is after what it vouches for", revision > partOf(remains, Key(key)).Through, true)
}

func TestSalvagePassesOverTheLongerLogOfADeposedLeader(t *testing.T) {
	c, _ := stage(t, 2)
	c.deafen(1)
	deposed := c.Node(1)
	deposed.askPut("never committed")
	c.Run(20 * time.Millisecond)
	// Writes would wait for the first, so it takes empty entries to make the log long.
	for r := range deposed.Host.All {
		for i := 0; i < 10 && r.ID() == userRange; i++ {
			r.Propose(eval.Command{Kind: eval.Write}, nil)
		}
	}
	deposed.askPut("nor this")
	c.Run(20 * time.Millisecond)
	c.Isolate(1)
	c.writeThroughSuccessor()
	for _, survivors := range [][]kv.NodeID{{1, 3}, {3, 1}} {
		_, rows := c.salvage(t, "default", survivors...)
		expect(c, "the key", string(rows[key].Value), "new")
	}
	_, rows := c.salvage(t, "default", 1)
	expect(c, "what the deposed leader alone has", string(rows[key].Value), "never committed")
}

func TestSalvageDoesNotCountAnOldCopyOfADirectoryTowardsAMajority(t *testing.T) {
	c, client := stage(t, 1)
	restore := c.Node(2).Backup()
	client.overwrite("other", 3)
	c.Run(3 * time.Second)
	c.Isolate(3)
	client.Put(key, "new")
	c.Node(2).Kill()
	restore()
	remains, rows := c.salvage(t, "default", 2, 3)
	expect(c, "the key", string(rows[key].Value), "old")
	expect(c, "its fate", partOf(remains, Key(key)).Fate, salvage.Behind)
}

func TestSalvageFollowsAMergeThatIsOnlyInTheLog(t *testing.T) {
	c, client := stage(t, 1)
	client.Split("m")
	client.Put("apple", "left")
	// Node 3 gets every entry, and never hears that those from the merge on are committed.
	var before uint64
	c.Intercept = func(p Packet) bool {
		m, ok := p.Raft()
		if !ok || p.To != 3 || m.Range != userRange {
			return false
		}
		for _, command := range commands(m) {
			if before == 0 && command.Change.Kind == change.CommitMerge {
				before = m.Raft.GetIndex()
			}
		}
		if before == 0 {
			return false
		}
		m.Raft.Commit = &before
		p.Message = append(m.Append(p.Message[:1:1]), slices.Concat(m.Data(nil)...)...)
		c.Deliver(p)
		return true
	}
	c.wantCode(c.order(c.mergeOrder("apple")), kv.OK)
	client.Put(key, "new")
	c.Run(100 * time.Millisecond)
	expect(c, "node 3's right range", c.Node(3).status(key).State, kv.Merging)
	remains, rows := c.salvage(t, "default", 3)
	expect(c, "the keys", string(rows["apple"].Value)+" "+string(rows[key].Value), "left new")
	expect(c, "the range", partOf(remains, Key(key)).Range, userRange)
}

func TestSalvageFinishesALockedWriteOnlyIfItsHomeSurvives(t *testing.T) {
	t.Parallel()
	c := New(t, Options{Seed: 1, Nodes: 2, Replicas: 1, Settings: map[string]string{"rebalance.paused": "true"}})
	client := c.NewClient()
	client.Split("m")
	home := c.Leader(Key("apple")).ID
	other := 3 - home
	c.wantCode(c.order(moveOrder(Key(key), home, other)), kv.OK)
	client.Perform(client.NewCommit(
		kv.Step{Op: kv.OpPut, Key: Key("apple"), Value: []byte("new")}, kv.Step{Op: kv.OpPut, Key: Key(key), Value: []byte("new")}), func() {})
	pending := func(node kv.NodeID, holds func(*replica.Replica) bool) func() bool {
		return func() bool { return slices.ContainsFunc(slices.Collect(c.Node(node).Host.All), holds) }
	}
	c.RunUntil("the key is locked", pending(other, func(r *replica.Replica) bool { return r.State().Pending.Write != 0 }))
	remains, rows := c.salvage(t, "default", home, other)
	expect(c, "keys and doubts before the decision", len(rows)+len(remains.Doubts), 0)

	c.RunUntil("it is decided", pending(home, func(r *replica.Replica) bool { return r.State().Pending.Commit != 0 }))
	remains, rows = c.salvage(t, "default", home, other)
	expect(c, "the keys", strings.Join(slices.Sorted(maps.Keys(rows)), " "), "apple "+key)
	expect(c, "doubts", len(remains.Doubts), 0)

	remains, rows = c.salvage(t, "default", other)
	expect(c, "keys without the home", len(rows), 0)
	expect(c, "the home", partOf(remains, Key("apple")).Fate, salvage.Lost)
	expect(c, "the key is in doubt", len(remains.Doubts) == 1 && remains.Doubts[0].Key == Key(key), true)
}
