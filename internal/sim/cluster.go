package sim

import (
	"container/heap"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/rangekv/rangekv/internal/control"
	"github.com/rangekv/rangekv/kv"
)

// T is what a simulation needs of a test.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
	Cleanup(func())
}

// Options shape a cluster. Zero values are three nodes with three replicas.
type Options struct {
	Seed     uint64
	Nodes    int
	Replicas int
	// Localities has those of the first nodes.
	Localities []kv.Locality
	// Settings change the defaults, by name.
	Settings map[string]string
}

// Cluster is a simulated cluster.
type Cluster struct {
	Network
	// Nodes has node i at index i-1.
	Nodes []*Node
	Rand  *rand.Rand

	t         T
	seed      uint64
	now       time.Duration
	agenda    agenda
	scheduled uint64
	trace     *xxhash.Digest
	routers   []*router
	watchdog  watchdog
	ambush    *ambush
	// interrupted counts, by phase, the changes whose leader crashed or paused.
	interrupted map[string]int
	// members counts the tokens given out.
	members int
	// release is what a node that is added speaks.
	release kv.Protocols
	// callers has how to stop each that has yet to end.
	callers map[*caller]func()
}

// New founds a cluster, and runs it until every node is ready.
func New(t T, options Options) *Cluster {
	t.Helper()
	c := &Cluster{t: t, seed: options.Seed, Rand: rand.New(rand.NewPCG(options.Seed, 0)), trace: xxhash.New(), release: kv.Spoken}
	c.Network = Network{cluster: c, cut: map[[2]kv.NodeID]bool{}}
	c.watchdog, c.interrupted, c.callers = newWatchdog(), map[string]int{}, map[*caller]func(){}
	t.Cleanup(c.Close)
	nodes, replicas := options.Nodes, options.Replicas
	if nodes == 0 {
		nodes = 3
	}
	if replicas == 0 {
		replicas = min(nodes, 3)
	}
	var members []kv.Node
	for i := range nodes {
		members = append(members, c.newMember(""))
		if i < len(options.Localities) {
			members[i].Locality = options.Localities[i]
		}
	}
	catalog, err := control.Found("simulated", members, kv.InitSpec{Replicas: replicas})
	c.must(err)
	for name, value := range options.Settings {
		c.must(catalog.Settings.Set(name, value))
	}
	for _, member := range catalog.Nodes {
		c.Nodes = append(c.Nodes, newNode(c, member, catalog))
	}
	for _, n := range c.Nodes {
		n.Start()
	}
	c.RunUntilReady()
	return c
}

func (c *Cluster) newMember(locality kv.Locality) kv.Node {
	c.members++
	return kv.Node{Token: fmt.Sprint("token", c.members), Addr: fmt.Sprint("node", c.members), Locality: locality, Weight: 1, Speaks: c.release}
}

// Close releases the stores and the coroutines.
func (c *Cluster) Close() {
	for _, n := range c.Nodes {
		n.Kill()
	}
	for _, stop := range c.callers {
		stop()
	}
}

// Node returns a node by its ID.
func (c *Cluster) Node(id kv.NodeID) *Node { return c.Nodes[id-1] }

// Now returns the simulated time since the start.
func (c *Cluster) Now() time.Duration { return c.now }

// Trace returns a hash of every message sent so far, and of when.
func (c *Cluster) Trace() uint64 { return c.trace.Sum64() }

func (c *Cluster) record(message []byte) {
	_, _ = c.trace.Write(kv.AppendInt(nil, c.now)) // it never fails
	_, _ = c.trace.Write(message)
}

// Failf fails the test.
func (c *Cluster) Failf(format string, args ...any) {
	c.t.Helper()
	c.t.Fatalf("seed %d, at %v: %s", c.seed, c.now, fmt.Sprintf(format, args...))
}

func (c *Cluster) must(err error) {
	c.t.Helper()
	if err != nil {
		c.Failf("%v", err)
	}
}

// After schedules an event.
func (c *Cluster) After(delay time.Duration, run func()) {
	c.scheduled++
	heap.Push(&c.agenda, event{at: c.now + delay, order: c.scheduled, run: run})
}

// Between returns a random duration from low up to high.
func (c *Cluster) Between(low, high time.Duration) time.Duration {
	return low + time.Duration(c.Rand.Int64N(int64(high-low)+1))
}

// Run lets time pass.
func (c *Cluster) Run(d time.Duration) { c.Within(d, func() bool { return false }) }

// Within runs until a condition holds or limit has passed, and reports which.
// It tests the condition after every event.
func (c *Cluster) Within(limit time.Duration, condition func() bool) bool {
	deadline := c.now + limit
	for !condition() {
		if len(c.agenda) == 0 || c.agenda[0].at > deadline {
			c.now = deadline
			return false
		}
		next := heap.Pop(&c.agenda).(event)
		c.now = next.at
		next.run()
	}
	return true
}

// patience is how long anything that is expected to happen may take.
const patience = time.Minute

// RunUntil runs until a condition holds, and fails the test if it never does.
func (c *Cluster) RunUntil(what string, condition func() bool) {
	c.t.Helper()
	if !c.Within(patience, condition) {
		c.Failf("still waiting until %s\n%s", what, c.Describe())
	}
}

type event struct {
	at    time.Duration
	order uint64
	run   func()
}

type agenda []event

func (a agenda) Len() int { return len(a) }
func (a agenda) Less(i, j int) bool {
	return a[i].at < a[j].at || a[i].at == a[j].at && a[i].order < a[j].order
}
func (a agenda) Swap(i, j int) { a[i], a[j] = a[j], a[i] }
func (a *agenda) Push(e any)   { *a = append(*a, e.(event)) }
func (a *agenda) Pop() any {
	last := (*a)[len(*a)-1]
	*a = (*a)[:len(*a)-1]
	return last
}
