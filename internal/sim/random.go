package sim

import (
	"cmp"
	"maps"
	"time"

	"github.com/rangekv/rangekv/internal/history"
	"github.com/rangekv/rangekv/kv"
)

// Outcome sums up a random run.
type Outcome struct {
	history.Counts
	Trace     uint64
	Simulated time.Duration
	// Events counts the faults and the operator's changes, by name.
	Events map[string]int
	// Interrupted counts, by phase, the changes whose leader crashed or paused.
	Interrupted map[string]int
}

// These are among an Outcome's Events.
const checkedTransactions, checkedAcrossRanges = "transaction in the history", "commit across ranges in the history"

var shapes = []Options{
	{Nodes: 3}, {Nodes: 4}, {Nodes: 4}, {Nodes: 4}, {Nodes: 5}, {Nodes: 3, Replicas: 1}, {Nodes: 4},
	{Nodes: 6, Localities: []kv.Locality{"rack=a", "rack=b", "rack=c", "rack=a", "rack=b", "rack=c"}},
	{Nodes: 3}, {Nodes: 4}, {Nodes: 7, Replicas: 5},
}

// RandomRun draws a cluster, a load and a subset of the faults from a seed, and
// runs them while ranges, nodes and releases change. It then ends the faults, and fails the
// test unless the history is linearizable and the cluster settles, in a bounded
// time, with equal replicas where they belong.
func RandomRun(t T, seed uint64) Outcome {
	t.Helper()
	options := shapes[seed%uint64(len(shapes))]
	options.Seed, options.Settings = seed, map[string]string{
		"range.max_bytes": "16KiB", "history": "1s", "node.dead_after": "2s",
		"range.cool_after": []string{"2s", "5m"}[seed%2], "range.busy_rate": []string{"20", "1000", "1000"}[seed%3],
	}
	c := New(t, options)
	defer c.Close()
	c.watchdog.replicas = cmp.Or(options.Replicas, 3)
	events := map[string]int{}
	// Most runs are light, so that there can be many. One in sixteen splits by size and outruns its logs.
	load, length := Load{Clients: 1 + c.Rand.IntN(3), Callers: 5, Groups: 3, Think: 120 * time.Millisecond}, 6*time.Second
	if c.Rand.IntN(16) == 0 {
		load.Groups, load.Padding, load.Think, length = 6, c.Rand.IntN(3000), 30*time.Millisecond, 12*time.Second
	}
	if c.Rand.IntN(4) == 0 {
		load.HotShare = 0.6
	}
	keyspace := c.drawKeyspace(events)
	load.Keyspace = keyspace.Name
	// One run in four has plain operations alone, which then never wait for a lock.
	if c.Rand.IntN(4) > 0 {
		load.TxnShare, load.CrashRisk = 0.35, 0.01
		c.NewClient().Do(kv.Request{Op: kv.OpSplit, Key: keyspace.Key(history.Key(c.Rand.IntN(load.Groups), 1+c.Rand.IntN(history.GroupKeys-1)))})
	}
	w := c.StartWorkload(load)
	crew := team{cluster: c, keyspace: keyspace.Name, groups: load.Groups, counts: events}
	mirror, bank, registry, tally := startMirror(crew), openBank(crew), &registry{crew}, &tally{team: crew}
	if c.happens(1.0 / 3) {
		registry = openRegistry(crew)
	}
	if c.happens(1.0 / 12) {
		tally = openTally(crew)
	}
	end := c.now + c.Between(length/2, length)
	c.changeRanges(end, keyspace, w.Groups, events)
	c.changeNodes(end, events)
	c.injectFaults(end, events)
	c.layAmbushes(end, events)
	finishUpgrade := func() {}
	if seed%5 == 4 {
		finishUpgrade = c.rollUpgrade(end, events)
	}
	c.Run(end - c.now)
	w.Stop()
	bank.Stop()
	registry.Stop()
	tally.Stop()
	c.Run(longestFault)
	c.RunUntilReady()
	w.Finish()
	events[checkedTransactions], events[checkedAcrossRanges] = w.Counts().Transactions, w.AcrossRanges
	tally.awaitStopped()
	registry.finish()
	bank.finish()
	mirror.finish()
	c.CheckSettled()
	finishUpgrade()
	return Outcome{Counts: w.Counts(), Trace: c.Trace(), Simulated: c.now, Events: events, Interrupted: maps.Clone(c.interrupted)}
}

// drawKeyspace returns a keyspace of a random scheme. A ring is rare, since it has a hundred ranges or more.
func (c *Cluster) drawKeyspace(events map[string]int) *kv.Keyspace {
	spec := kv.KeyspaceSpec{Name: kv.DefaultKeyspaceName, Scheme: kv.RangeScheme}
	switch roll := c.Rand.IntN(64); {
	case roll == 0:
		spec = kv.KeyspaceSpec{Name: "data", Scheme: kv.RingScheme}
	case roll < 20:
		spec = kv.KeyspaceSpec{Name: "data", Scheme: kv.HashScheme, Buckets: 1 + c.Rand.IntN(4)}
	}
	if spec.Scheme != kv.RangeScheme && c.happens(0.5) {
		spec.Separator = "/"
	}
	events["scheme "+spec.Scheme]++
	keyspace, err := kv.ParseJSON[*kv.Keyspace](c.NewClient().Do(kv.Request{Op: kv.OpCreateKeyspace, Value: kv.JSON(spec)}).Value)
	c.must(err)
	return keyspace
}

// changeRanges has an operator split, merge, move and lead until end. What the
// operator is told does not matter.
func (c *Cluster) changeRanges(end time.Duration, keyspace *kv.Keyspace, groups int, events map[string]int) {
	operator := c.NewClient()
	operator.Timeout = 2 * time.Second
	for at := c.now; at < end; at += c.Between(0, 600*time.Millisecond) {
		c.After(at-c.now, func() {
			name, request := c.anyOrder(keyspace.Key(history.Key(c.Rand.IntN(groups), c.Rand.IntN(history.GroupKeys))))
			operator.Go(request, func(reply kv.Reply) {
				if reply.Code == kv.OK {
					events[name]++
				}
			})
		})
	}
}

func (c *Cluster) anyOrder(key string) (name string, request kv.Request) {
	roll := c.Rand.IntN(12)
	if roll < 5 && c.Rand.IntN(4) == 0 {
		key = kv.SystemKeyspace.Key("")
	}
	holder := c.anyNode()
	r, held := holder.Replica(kv.Point{Key: key})
	switch {
	case roll < 2 || roll < 5 && !held:
		return "lead", kv.Request{Op: kv.OpLead, Key: key, Node: c.anyNode().ID}
	case roll < 5:
		move := kv.Move{From: holder.ID, To: c.anyNode().ID}
		return "move", kv.Request{Op: kv.OpMove, Key: key, Value: kv.JSON(kv.Order{Move: move})}
	case roll < 8 && held:
		return "merge", kv.Request{Op: kv.OpMerge, Key: key, End: r.Span.End + "\x00"}
	case roll < 9:
		return "cancel", kv.Request{Op: kv.OpCancel, Key: key}
	case roll < 11:
		return "placed split", kv.Request{Op: kv.OpSplit, Key: key, Node: c.anyNode().ID}
	default:
		return "split", kv.Request{Op: kv.OpSplit, Key: key}
	}
}

// changeNodes may have nodes join before end, and one be decommissioned or wiped.
func (c *Cluster) changeNodes(end time.Duration, events map[string]int) {
	if c.Rand.IntN(4) == 0 {
		c.After(c.Between(0, end-c.now), func() { c.GoAddNode(c.anyNode().Locality, func(*Node) { events["join"]++ }) })
	}
	switch roll := c.Rand.IntN(8); {
	case roll == 0 && c.watchdog.replicas >= 3:
		c.After(c.Between(0, end-c.now), func() {
			n := c.anyNode()
			n.Destroy()
			c.GoAddNode(n.Locality, func(*Node) { events["wipe"]++ })
		})
	case roll < 3:
		c.After(c.Between(0, end-c.now), func() {
			request := kv.Request{Op: kv.OpDecommission, Value: kv.JSON(kv.Decommission{Node: c.anyNode().ID})}
			c.NewClient().Go(request, func(reply kv.Reply) {
				if reply.Code == kv.OK {
					events["decommission"]++
				}
			})
		})
	}
}
