package node

import (
	"context"
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rangekv/rangekv/internal/auth"
	"github.com/rangekv/rangekv/kv"
)

const (
	// maxErrands bounds those of one stream, as gRPC's limit does the calls of one connection.
	maxErrands = 4096
	// An errand is given up if one reply takes longer than workWithin, or the next request than askWithin.
	workWithin = time.Minute
	askWithin  = 10 * time.Second
)

// errands is the work that a node does for the client of one stream, whose token has limits.
type errands struct {
	running atomic.Int64
	// waiting has, by ticket, the channel on which an errand awaits its next call.
	waiting sync.Map
}

// narrowed is a stream whose replies keep to a grant.
type narrowed struct {
	kv.Caller
	grant *kv.Grant
	node  *Node
}

func (s *narrowed) Reply(reply kv.Reply) {
	s.Caller.Reply(auth.Narrow(reply, s.grant, s.node.catalog()))
}

// screen takes a call that comes with a token, and reports whether it is to be served as any other.
func (n *Node) screen(ctx context.Context, c *clientStream, call *kv.Call) bool {
	if c.revoked() {
		return false
	}
	if err := c.pass.Vet(&call.Request, n.catalog()); err != nil {
		call.Fail(err)
		return false
	}
	if c.narrowed == nil {
		return true
	}
	switch call.From = c.narrowed; call.Op {
	case kv.OpFetch, kv.OpCommit:
		if next, ok := c.errands.waiting.LoadAndDelete(call.Limit); ok {
			next.(chan *kv.Call) <- call
			return false
		}
	case kv.OpTopology, kv.OpOverview:
	default:
		return true
	}
	size := int64(call.Size())
	if c.errands.running.Load() >= maxErrands || !n.relayed.TryAcquire(size) {
		call.Fail(kv.Errorf(kv.Overloaded, "the node at %s is doing too much for its clients", n.Addr()))
		return false
	}
	c.errands.running.Add(1)
	c.workers.Go(func() {
		defer c.errands.running.Add(-1)
		defer n.relayed.Release(size)
		if call.Op == kv.OpTopology || call.Op == kv.OpOverview {
			call.Answer(n.narrowCatalog(ctx, call.Op, c.narrowed.grant))
		} else {
			n.runErrand(ctx, c, call)
		}
	})
	return false
}

// narrowCatalog answers a request for the catalog with only what a grant may see.
func (n *Node) narrowCatalog(ctx context.Context, op kv.Op, grant *kv.Grant) kv.Reply {
	reply, err := n.session.Do(ctx, kv.Request{Op: op})
	var whole kv.Overview
	if err == nil && op == kv.OpOverview {
		whole, err = kv.ParseJSON[kv.Overview](reply.Value)
	} else if err == nil {
		whole.Catalog, err = kv.ParseJSON[kv.Catalog](reply.Value)
	}
	if err != nil {
		return kv.Failure(err)
	}
	catalog := auth.NarrowCatalog(&whole.Catalog, grant)
	if reply.Value = kv.JSON(catalog); op == kv.OpOverview {
		reply.Value = kv.JSON(kv.Overview{Catalog: catalog})
	}
	return reply
}

// runErrand serves a call, and those that go on from it.
func (n *Node) runErrand(ctx context.Context, c *clientStream, call *kv.Call) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	patience := time.AfterFunc(workWithin, cancel)
	defer patience.Stop()
	caller, next := n.session.In(ctx), make(chan *kv.Call, 1)
	caller.Grant = c.narrowed.grant
	last := caller.Serve(&call.Request, func(reply kv.Reply) *kv.Request {
		if call.Op == kv.OpFetch && c.Backlogged() {
			return nil
		}
		reply.Number = 1 + rand.Int64N(math.MaxInt64)
		c.errands.waiting.Store(reply.Number, next)
		patience.Reset(askWithin)
		call.Answer(reply)
		select {
		case call = <-next:
			if patience.Reset(workWithin); len(call.Value) > 0 {
				return &call.Request
			}
			call.Answer(kv.Reply{}) // it only says that no more is wanted
		case <-ctx.Done():
			if _, unclaimed := c.errands.waiting.LoadAndDelete(reply.Number); !unclaimed {
				call = <-next
				return nil
			}
		}
		call = nil
		return nil
	})
	switch {
	case call == nil:
	case call.Op == kv.OpFetch && c.Backlogged():
		call.Fail(kv.Errorf(kv.Overloaded, "the client is not taking its replies"))
	default:
		call.Answer(last)
	}
}
