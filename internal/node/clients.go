package node

import (
	"cmp"
	"context"
	"net"
	"sync"

	"github.com/rangekv/rangekv/internal/auth"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rpc"
)

// maxJoinCalls bounds the calls about founding and joining that one stream has open.
const maxJoinCalls = 4

// serveStream serves a connection from a client or a peer, until it ends.
func (n *Node) serveStream(raw net.Conn) {
	var pass *auth.Pass
	var trusted context.Context
	conn, hello, err := rpc.Greet(raw, func(hello rpc.Hello) (err error) {
		if pass, trusted, err = n.security.admit(raw, hello); err != nil {
			return err
		}
		return n.checkHello(hello)
	})
	if err != nil {
		return
	}
	defer context.AfterFunc(trusted, func() { _ = raw.Close() })()
	if hello.Channel == rpc.ClientChannel {
		n.serveClient(conn, pass)
	} else {
		n.loop.Load().servePeer(conn, hello)
	}
}

func (n *Node) checkHello(hello rpc.Hello) error {
	l := n.loop.Load()
	switch {
	case l == nil && n.catalog() != nil && hello.Cluster == n.catalog().Cluster:
		return errStarting
	case l == nil:
		return hello.Check("", 0)
	}
	catalog := l.catalog.Load()
	if from, _ := catalog.Node(hello.From); from.Standing == kv.Removed && hello.Cluster == catalog.Cluster {
		return ErrDecommissioned
	}
	return cmp.Or(hello.CheckCurrent(catalog), hello.Check(catalog.Cluster, l.host.Self.ID))
}

// clientStream is where one client's replies go.
type clientStream struct {
	outbox    *rpc.Outbox
	joinCalls chan struct{}
	// frames counts those read, so that some can be timed.
	frames  uint64
	workers sync.WaitGroup

	// pass is nil for a node, and for all callers of a node with no certificates. Narrowed is set if it has limits.
	pass     *auth.Pass
	narrowed *narrowed
	errands  errands
}

func (c *clientStream) Reply(reply kv.Reply) {
	if !c.revoked() {
		c.outbox.Send(reply.Append)
	}
}

// revoked reports whether the stream's token has been, and so the stream is about to close.
func (c *clientStream) revoked() bool { return c.pass != nil && c.pass.Valid().Err() != nil }

func (c *clientStream) Backlogged() bool { return c.outbox.Full() }

func (n *Node) serveClient(conn *rpc.Conn, pass *auth.Pass) {
	ctx, cancel := context.WithCancel(context.Background())
	c := &clientStream{outbox: n.replies.NewOutbox(rpc.SmallFirst), joinCalls: make(chan struct{}, maxJoinCalls), pass: pass}
	if grant := pass.Limits(); grant != nil {
		c.narrowed = &narrowed{Caller: c, grant: grant, node: n}
	}
	c.workers.Go(func() {
		_ = c.outbox.Drain(conn.Conn) // closing ends the read below
		_ = conn.Close()
	})
	for {
		// A client that does not read its replies is not read from.
		c.outbox.AwaitRoom()
		messages, err := conn.Receive()
		if err != nil || n.takeFrame(ctx, c, messages) != nil {
			break
		}
	}
	cancel()
	c.outbox.Close()
	_ = conn.Close()
	c.workers.Wait()
}

func (n *Node) takeFrame(ctx context.Context, c *clientStream, messages [][]byte) error {
	l := n.loop.Load()
	all, local := make([]kv.Call, len(messages)), make([]*kv.Call, 0, len(messages))
	for i, message := range messages {
		call, d := &all[i], kv.NewDecoder(message)
		call.From = c
		if d.Request(&call.Request); d.Finish() != nil {
			return d.Finish()
		}
		switch {
		case c.pass != nil && !n.screen(ctx, c, call):
		case call.Op == kv.OpInit || call.Op == kv.OpProbe || call.Op == kv.OpJoin:
			c.joinCalls <- struct{}{}
			c.workers.Go(func() {
				call.Answer(n.joiner.serve(ctx, &call.Request))
				<-c.joinCalls
			})
		case l == nil:
			call.Fail(n.notServing())
		case call.Flags&kv.Forward != 0:
			n.relay(call)
		default:
			local = append(local, call)
		}
	}
	if len(local) == 0 {
		return nil
	}
	if c.frames++; c.frames%timedFrames == 1 {
		n.metrics.time(local[len(local)/2], &l.host.Counters)
	}
	rest, bytes := l.host.Intake(now(), local), 0
	for _, call := range rest {
		bytes += call.Size()
	}
	if len(rest) > 0 {
		l.deliver(bytes, func() {
			for _, call := range rest {
				l.host.Submit(call)
			}
		})
	}
	return nil
}

// relay routes a call for a client that cannot reach the node it needs.
func (n *Node) relay(call *kv.Call) {
	size := int64(call.Size())
	if err := call.Check(); err != nil {
		call.Fail(err)
		return
	}
	if !n.relayed.TryAcquire(size) {
		call.Fail(kv.Errorf(kv.Overloaded, "the node at %s has too much to forward", n.Addr()))
		return
	}
	n.metrics.forwarded.Inc()
	call.From = afterReply{Caller: call.From, then: func() { n.relayed.Release(size) }}
	n.session.Relay(call)
}

// afterReply is a Caller, for one call, that does something once it is answered.
type afterReply struct {
	kv.Caller
	then func()
}

func (a afterReply) Reply(reply kv.Reply) {
	a.Caller.Reply(reply)
	a.then()
}
