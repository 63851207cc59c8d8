package sim

import (
	"errors"
	"slices"
	"time"

	"github.com/rangekv/rangekv/internal/route"
	"github.com/rangekv/rangekv/kv"
)

// router drives a real router, a client's or the one with which a node forwards.
type router struct {
	*route.Router
	cluster *Cluster
	// home is the node that it runs on, or zero. Do runs an action when that may run.
	home kv.NodeID
	do   func(action func())
	// drops, if set, says which replies are lost.
	drops   func(from kv.NodeID, reply kv.Reply) bool
	blocked map[kv.NodeID]bool
	conns   map[kv.NodeID]*conn
	wakes   uint64
}

// conn is a router's stream to one process. Like TCP, it repeats nothing.
type conn struct {
	router *router
	node   *Node
	// process is nil if the dial is going to fail.
	process *process
}

func (c *Cluster) newRouter(home kv.NodeID, seeds []string, do func(func())) *router {
	r := &router{cluster: c, home: home, do: do, blocked: map[kv.NodeID]bool{}, conns: map[kv.NodeID]*conn{}}
	r.Router = route.New(kv.ClientID(c.Rand.Uint64()), seeds, r)
	c.routers = append(c.routers, r)
	return r
}

func (r *router) after(delay time.Duration, action func()) {
	r.cluster.After(delay, func() { r.do(action) })
}

func (r *router) submit(call *route.Call, timeout time.Duration) {
	call.Deadline = r.cluster.now + timeout
	r.Submit(r.cluster.now, call)
}

func (r *router) WakeAt(at time.Duration) {
	r.wakes++
	wake := r.wakes
	r.after(max(at-r.cluster.now, 0), func() {
		if wake == r.wakes {
			r.Tick(r.cluster.now)
		}
	})
}

func (r *router) loses(from, to, node kv.NodeID) bool {
	return r.blocked[node] || r.cluster.cut[[2]kv.NodeID{from, to}] || r.cluster.happens(r.cluster.Loss/4)
}

func (r *router) Send(addr string, request *kv.Request) bool {
	c := r.cluster
	i := slices.IndexFunc(c.Nodes, func(n *Node) bool { return n.Addr == addr })
	if i < 0 {
		return true // it has yet to hear that it has joined
	}
	n := c.Nodes[i]
	stream := r.conns[n.ID]
	if stream == nil {
		stream = &conn{router: r, node: n, process: n.process}
		if r.conns[n.ID] = stream; !n.Up() {
			stream.fail("connection refused")
		}
	}
	message := request.Append(nil)
	c.record(message)
	if stream.process != nil && !r.loses(r.home, n.ID, n.ID) {
		stream.process.after(c.latency(), func() {
			call, d := &kv.Call{From: stream}, kv.NewDecoder(message)
			d.Request(&call.Request)
			c.must(d.Finish())
			stream.process.take(call)
		})
	}
	return true
}

func (r *router) Reset(addr string) {
	for _, n := range r.cluster.Nodes {
		if n.Addr == addr {
			r.disconnect(n)
		}
	}
}

func (r *router) disconnect(n *Node) {
	if stream := r.conns[n.ID]; stream != nil && stream.process != nil {
		stream.fail("connection reset")
	}
}

func (s *conn) fail(cause string) {
	r := s.router
	r.after(r.cluster.latency(), func() {
		if r.conns[s.node.ID] == s {
			delete(r.conns, s.node.ID)
			r.LinkDown(r.cluster.now, s.node.Addr, s.process != nil, errors.New(cause))
		}
	})
}

func (s *conn) Reply(reply kv.Reply) {
	r, c := s.router, s.router.cluster
	message := reply.Append(nil)
	c.record(message)
	if r.loses(s.node.ID, r.home, s.node.ID) || r.drops != nil && r.drops(s.node.ID, reply) {
		return
	}
	r.after(c.latency(), func() {
		if r.conns[s.node.ID] == s {
			d := kv.NewDecoder(message)
			d.Reply(&reply)
			c.must(d.Finish())
			r.Receive(c.now, s.node.Addr, &reply)
		}
	})
}

func (*conn) Backlogged() bool { return false }
