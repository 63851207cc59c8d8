package sim

import (
	"bytes"
	"time"

	"github.com/rangekv/rangekv/internal/access"
	"github.com/rangekv/rangekv/internal/route"
	"github.com/rangekv/rangekv/internal/txn"
	"github.com/rangekv/rangekv/kv"
)

// Client is a simulated client. Its methods that take users' keys are for the default keyspace.
type Client struct {
	// Timeout bounds each request.
	Timeout  time.Duration
	cluster  *Cluster
	router   *router
	counters access.Counters
}

func (cl *Client) after(delay time.Duration, action func()) { cl.router.after(delay, action) }

func (cl *Client) newID() kv.TxnID {
	return kv.TxnID{Client: kv.ClientID(cl.cluster.Rand.Uint64() | 1)}
}

// NewClient returns a client that knows only the nodes' addresses.
func (c *Cluster) NewClient() *Client {
	var seeds []string
	for _, n := range c.Nodes {
		seeds = append(seeds, n.Addr)
	}
	return &Client{Timeout: 10 * time.Second, cluster: c, router: c.newRouter(0, seeds, func(action func()) { action() })}
}

// Block loses, or stops losing, all between the client and a node.
func (cl *Client) Block(node kv.NodeID, blocked bool) { cl.router.blocked[node] = blocked }

// DropReplies loses the replies that match. Nil loses none.
func (cl *Client) DropReplies(match func(from kv.NodeID, reply kv.Reply) bool) {
	cl.router.drops = match
}

// Key returns the stored form of a key of the default keyspace.
func Key(userKey string) string { return kv.DefaultKeyspace.Key(userKey) }

// Pending is a request under way.
type Pending struct {
	Done    bool
	Reply   kv.Reply
	cluster *Cluster
}

// Wait runs the cluster until the request is done.
func (p *Pending) Wait() kv.Reply {
	p.cluster.t.Helper()
	p.cluster.RunUntil("a request is answered", func() bool { return p.Done })
	return p.Reply
}

func (p *Pending) finish(reply kv.Reply) { p.Done, p.Reply = true, reply }

// Go starts a request. Done runs as an event of its own, so it may start another.
func (cl *Client) Go(request kv.Request, done func(kv.Reply)) {
	cl.router.submit(&route.Call{Request: request, Done: func(call *route.Call) {
		cl.after(0, func() { done(call.Reply) })
	}}, cl.Timeout)
}

// Perform drives a procedure, unless it is nil.
func (cl *Client) Perform(p route.Procedure, done func()) {
	if p == nil {
		done()
		return
	}
	route.Run(p, cl.Go, done)
}

// NewCommit returns the procedure that commits steps.
func (cl *Client) NewCommit(steps ...kv.Step) *txn.Commit {
	return txn.NewCommit(txn.Env{RangeEnd: cl.router.RangeEnd, NewID: cl.newID}, kv.Txn{Steps: steps})
}

// Start starts a request.
func (cl *Client) Start(request kv.Request) *Pending {
	p := &Pending{cluster: cl.cluster}
	cl.Go(request, p.finish)
	return p
}

// Do runs a request, and fails the test unless it succeeds.
func (cl *Client) Do(request kv.Request) kv.Reply {
	cl.cluster.t.Helper()
	reply := cl.Start(request).Wait()
	cl.cluster.must(reply.Err())
	return reply
}

// Put writes a key, and returns the revision.
func (cl *Client) Put(key, value string) kv.Revision {
	cl.cluster.t.Helper()
	return cl.Do(kv.Request{Op: kv.OpPut, Key: Key(key), Value: []byte(value)}).Revision
}

// Get returns a key's value, or "" if it has none.
func (cl *Client) Get(key string) string {
	cl.cluster.t.Helper()
	reply := cl.Start(kv.Request{Op: kv.OpGet, Key: Key(key)}).Wait()
	if reply.Code != kv.NotFound {
		cl.cluster.must(reply.Err())
	}
	return string(reply.Value)
}

// Split makes a key a boundary.
func (cl *Client) Split(key string) {
	cl.cluster.t.Helper()
	cl.Do(kv.Request{Op: kv.OpSplit, Key: Key(key)})
}

// Lead makes a node the leader of the range that holds a stored key.
func (cl *Client) Lead(key string, node kv.NodeID) {
	cl.cluster.t.Helper()
	cl.Do(kv.Request{Op: kv.OpLead, Key: key, Node: node})
}

// Scan runs a scan, and fails the test unless it succeeds.
func (cl *Client) Scan(listing access.Listing) (rows []kv.Row) {
	cl.cluster.t.Helper()
	var err error
	cl.Call(func(c access.Caller) {
		// Simulated callers pin nothing, so waiting for an abandoned lock can outlast a short history.
		if rows, _, err = collect(c.Scan(listing)); listing.At == 0 && kv.CodeOf(err) == kv.HistoryGone {
			rows, _, err = collect(c.Scan(listing))
		}
	})
	cl.cluster.must(err)
	return rows
}

// Ask hands a request to one node, with no router: it is sent once, as it is. If
// it names no range, it gets the one that the node holds for its key.
func (n *Node) Ask(request kv.Request) *Pending {
	if status, ok := n.Replica(request.Point()); ok && request.Range == 0 {
		request.Range, request.Epoch = status.ID, status.Epoch
	}
	p, process := &Pending{cluster: n.cluster}, n.process
	process.do(func() { process.take(&kv.Call{Request: request, From: directCaller{p}}) })
	return p
}

type directCaller struct{ *Pending }

func (d directCaller) Reply(reply kv.Reply) {
	reply.Value = bytes.Clone(reply.Value)
	d.finish(reply)
}

func (directCaller) Backlogged() bool { return false }
