package sim

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rangekv/rangekv/change"
	"github.com/rangekv/rangekv/internal/route"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/replica"
	"github.com/rangekv/rangekv/replica/eval"
)

// Unless a story says otherwise, it is about one key in the first user range.
const (
	key       = "pear"
	userRange = kv.SystemRange + 1
)

var systemKey = kv.SystemKeyspace.Key("")

// stage starts three nodes whose leaders stay put: the oracle on the given
// node, and the user range on node 1. The key holds "old".
func stage(t *testing.T, oracle kv.NodeID, settings ...string) (*Cluster, *Client) {
	t.Helper()
	t.Parallel()
	return stageWith(t, Options{}, oracle, settings...)
}

func stageWith(t *testing.T, options Options, oracle kv.NodeID, settings ...string) (*Cluster, *Client) {
	t.Helper()
	options.Seed, options.Settings = 1, map[string]string{"rebalance.paused": "true"}
	for pair := range slices.Chunk(settings, 2) {
		options.Settings[pair[0]] = pair[1]
	}
	c := New(t, options)
	client := c.NewClient()
	client.Lead(systemKey, oracle)
	client.Lead(Key(key), 1)
	client.Put(key, "old")
	c.Run(time.Second)
	return c, client
}

func moveOrder(storedKey string, from, to kv.NodeID) kv.Request {
	return kv.Request{Op: kv.OpMove, Key: storedKey, Value: kv.JSON(kv.Order{From: from, To: to})}
}

// mergeOrder has the range of a key take in its right neighbour.
func (c *Cluster) mergeOrder(key string) kv.Request {
	return kv.Request{Op: kv.OpMerge, Key: Key(key), End: c.Leader(Key(key)).status(key).Span.End + "\x00"}
}

// order sees a change through. It uses a client of its own, so others learn nothing.
func (c *Cluster) order(request kv.Request) kv.Reply {
	c.t.Helper()
	operator := c.NewClient()
	for deadline := c.Now() + patience; c.Now() < deadline; request.Limit = 1 {
		if reply := operator.Start(request).Wait(); reply.Code != kv.OK || reply.Number == 0 {
			return reply
		}
	}
	c.Failf("the change does not end\n%s", c.Describe())
	return kv.Reply{}
}

// events returns what the cluster has recorded of some kinds.
func (c *Cluster) events(kinds ...string) []kv.Event {
	c.t.Helper()
	events, err := kv.ParseJSON[[]kv.Event](c.NewClient().Do(kv.Request{Op: kv.OpEvents}).Value)
	c.must(err)
	return slices.DeleteFunc(events, func(e kv.Event) bool { return !slices.Contains(kinds, e.Kind) })
}

// every repeats an action until it is stopped.
func (c *Cluster) every(period time.Duration, action func()) (stop func()) {
	stopped := false
	var repeat func()
	repeat = func() {
		if !stopped {
			action()
			c.After(period, repeat)
		}
	}
	repeat()
	return func() { stopped = true }
}

// fill writes keys with a prefix, of 10 kB each.
func (cl *Client) fill(prefix string, keys int) {
	for i := range keys {
		cl.Put(prefix+strconv.Itoa(i), strings.Repeat("x", 10_000))
	}
}

func getAt(at kv.Revision) kv.Request { return kv.Request{Op: kv.OpGet, Key: Key(key), Revision: at} }

func scanAt(at kv.Revision) kv.Request {
	return route.Scan{Span: kv.DefaultKeyspace.Span(key, key+"\x00"), At: at}.Request()
}

var increment = kv.Request{Op: kv.OpIncr, Key: Key("n"), Delta: 1}

func (cl *Client) revision() kv.Revision { return cl.Do(kv.Request{Op: kv.OpNow}).Revision }

// overwrite writes a key many times, a kilobyte and a Raft entry each.
func (cl *Client) overwrite(key string, times int) {
	for range times {
		cl.Put(key, strings.Repeat("x", 1000))
	}
}

// askPut hands a node a write of the key, from a client that is never seen again.
func (n *Node) askPut(value string) *Pending {
	origin := kv.Origin{Client: kv.ClientID(n.cluster.Rand.Uint64()), Seq: 1}
	return n.Ask(kv.Request{Op: kv.OpPut, Key: Key(key), Value: []byte(value), Origin: origin})
}

func (n *Node) status(key string) kv.ReplicaStatus {
	status, _ := n.Replica(kv.Point{Key: Key(key)})
	return status
}

func (n *Node) powerCycle() {
	n.LosePower()
	n.Start()
}

func (c *Cluster) blackout() {
	for _, n := range c.Nodes {
		n.powerCycle()
	}
}

func (c *Cluster) runEvents(count int) {
	c.RunUntil("some events have passed", func() bool { count--; return count < 0 })
}

// successor waits until a node other than the first leads the key.
func (c *Cluster) successor() *Node {
	c.t.Helper()
	c.RunUntil("another node leads", func() bool { n := c.Leader(Key(key)); return n != nil && n.ID != 1 })
	return c.Leader(Key(key))
}

func (c *Cluster) writeThroughSuccessor() {
	c.t.Helper()
	c.wantCode(c.successor().askPut("new").Wait(), kv.OK)
}

// interceptRaft takes the Raft messages that match.
func (c *Cluster) interceptRaft(take func(Packet, replica.Message) bool) {
	c.Intercept = func(p Packet) bool {
		m, ok := p.Raft()
		return ok && take(p, m)
	}
}

// deafen cuts a node off from the user range's Raft group, and from nothing else.
func (c *Cluster) deafen(node kv.NodeID) {
	c.interceptRaft(func(p Packet, m replica.Message) bool {
		return m.Range == userRange && (p.To == node || p.From == node)
	})
}

// commands returns those in a message's entries, except changes of replicas.
func commands(m replica.Message) (all []eval.Command) {
	for _, entry := range m.Raft.GetEntries() {
		if command, err := eval.DecodeCommand(entry.GetData()); err == nil {
			all = append(all, command)
		}
	}
	return all
}

// awaitProposal returns when a leader has sent a step of a change, which has yet to arrive.
func (c *Cluster) awaitProposal(kind change.Kind) {
	c.t.Helper()
	before, sent := c.Intercept, false
	c.Intercept = func(p Packet) bool {
		if m, ok := p.Raft(); ok {
			sent = sent || slices.ContainsFunc(commands(m), func(command eval.Command) bool { return command.Change.Kind == kind })
		}
		return before != nil && before(p)
	}
	c.RunUntil("the entry is proposed", func() bool { return sent })
	c.Intercept = before
}

// catchRaft waits for a Raft message that matches, and keeps all such from arriving.
func (c *Cluster) catchRaft(match func(Packet, replica.Message) bool) (packet Packet, message replica.Message) {
	c.t.Helper()
	c.interceptRaft(func(p Packet, m replica.Message) bool {
		if !match(p, m) {
			return false
		}
		packet, message = p, m
		return true
	})
	c.RunUntil("a Raft message is sent", func() bool { return message.Raft != nil })
	return packet, message
}

func (c *Cluster) wantCode(reply kv.Reply, want kv.Code) {
	c.t.Helper()
	if reply.Code != want {
		c.Failf("got %v %.80q, want %v", reply.Code, reply.Value, want)
	}
}

func expect[T comparable](c *Cluster, what string, got, want T) {
	c.t.Helper()
	if got != want {
		c.Failf("%s: got %v, want %v\n%s", what, got, want, c.Describe())
	}
}

// wantNoStaleRead lets a node wait or refuse, but not answer with "old".
func (c *Cluster) wantNoStaleRead(n *Node) {
	c.t.Helper()
	read := n.Ask(getAt(0))
	if c.Within(300*time.Millisecond, func() bool { return read.Done }) && string(read.Reply.Value) == "old" {
		c.Failf("node %d served a value that had been overwritten", n.ID)
	}
}

// wantUserRangesQuiet leaves out the system range, which keeps raising the oracle's ceiling.
func (c *Cluster) wantUserRangesQuiet() {
	c.t.Helper()
	c.Run(2 * time.Second)
	messages := 0
	c.interceptRaft(func(_ Packet, m replica.Message) bool {
		if m.Range != kv.SystemRange {
			messages++
		}
		return false
	})
	c.Run(5 * time.Second)
	expect(c, "Raft messages of idle ranges", messages, 0)
}
