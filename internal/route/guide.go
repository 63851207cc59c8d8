package route

import (
	"sync/atomic"
	"time"

	"github.com/rangekv/rangekv/kv"
)

// knownFor is how long a revision stays fit to start a write from. Ranges
// remember results for ten times as long.
const knownFor = time.Minute

// budgetFor is how long the catalog is trusted for fan-out budgets. Only callers
// enforce those, so no reply would tell of one that has been lowered.
const budgetFor = 2 * time.Second

// guide is what the router must learn before it can route: the catalog, a
// recent revision, and descriptors. It asks one question of each kind at a
// time, and every parked call is tried again on each answer.
type guide struct {
	catalog atomic.Pointer[kv.Catalog]
	known   kv.Revision
	knownAt time.Duration
	// askedAt is when the catalog was last asked for.
	askedAt time.Duration

	topology, lookup *Call
	// answered is set when parked calls have something new to try.
	answered bool
	// parked is set if any call may be.
	parked bool
}

func (g *guide) know(now time.Duration, revision kv.Revision) {
	g.known, g.knownAt = max(g.known, revision, 1), now
}

// saw notes the revision in a reply, if it is of a kind that is recent.
func (g *guide) saw(now time.Duration, c *Call, reply *kv.Reply) {
	if op := c.Request.Op; reply.Code == kv.OK && (op.IsPlainWrite() || op == kv.OpTxn || op == kv.OpPrepare || op == kv.OpTopology) {
		g.know(now, reply.Revision)
	}
}

// Catalog returns the newest catalog seen, or nil. Any goroutine may call it.
func (r *Router) Catalog() *kv.Catalog { return r.guide.catalog.Load() }

// Learn takes a catalog, unless it has a newer one.
func (r *Router) Learn(catalog *kv.Catalog) {
	if old := r.Catalog(); old != nil && (old.Cluster != catalog.Cluster || old.Version >= catalog.Version) {
		return
	}
	r.guide.catalog.Store(catalog)
	for _, node := range catalog.Nodes {
		r.peers.byNode[node.ID] = r.peers.add(node.Addr)
	}
}

// prepare returns the route of a call, or parks it until it can.
func (r *Router) prepare(now time.Duration, c *Call) *kv.Route {
	g := &r.guide
	route := r.cache.find(c.point())
	needsKnown := c.Request.Op.IsWrite() && !c.relayed && c.Request.Origin.Known == 0
	switch {
	case r.Catalog() == nil, needsKnown && (g.known == 0 || now-g.knownAt > knownFor),
		route == nil && c.Request.Op.Target() == kv.ToSystem:
		if r.park(now, c, g.topology) {
			r.askTopology(now)
		}
	case route == nil && !r.Catalog().Grant.Shows(kv.UserKey(c.Request.Key)):
		// The directory would refuse each such call in its turn, and keep the others waiting.
		r.finish(c, kv.Failure(r.Catalog().Grant.CheckKey(c.Request.Op.Right(), kv.UserKey(c.Request.Key))))
	case route == nil:
		if r.park(now, c, g.lookup) {
			r.askDirectory(now, c)
		}
	default:
		if needsKnown {
			c.Request.Origin.Known = g.known
		}
		if now-g.askedAt > budgetFor && kv.KeyspaceOf(route.Span.Start).Class() == kv.Hashed {
			r.askTopology(now)
		}
		return route
	}
	return nil
}

// park makes a call wait for a question's answer, and reports whether it did. It ends one that is denied.
func (r *Router) park(now time.Duration, c, question *Call) bool {
	if r.deny(now, c) {
		return false
	}
	c.parked, r.guide.parked = true, true
	r.schedule(c, now+tickEvery)
	if question != nil && question.cause != "" {
		c.cause = question.cause
	}
	return true
}

// reconsider asks afresh where a call that keeps failing should go.
func (r *Router) reconsider(now time.Duration, c *Call) {
	if c.Request.Op == kv.OpTopology {
		return
	}
	r.askTopology(now)
	if c.Request.Op.Target() == kv.ToRange {
		r.askDirectory(now, c)
	}
}

func (r *Router) askTopology(now time.Duration) {
	r.guide.askedAt = now
	r.ask(now, &r.guide.topology, kv.Request{Op: kv.OpTopology}, func(answer *kv.Reply) {
		if catalog, err := kv.ParseJSON[*kv.Catalog](answer.Value); answer.Code == kv.OK && err == nil && catalog != nil {
			r.Learn(catalog)
		}
	})
}

func (r *Router) askDirectory(now time.Duration, c *Call) {
	point := c.Request.Point()
	question := kv.Request{Op: kv.OpLookup, Key: point.Key, End: point.Key, Flags: c.Request.Flags & kv.Reverse}
	asker := c.Request.ID
	r.ask(now, &r.guide.lookup, question, func(answer *kv.Reply) {
		dropped := answer.Code == kv.NoKeyspace
		if dropped {
			r.cache.routes.Clear(kv.KeyspaceOf(point.Key).Span("", ""))
			r.askTopology(now)
		}
		if c := r.calls[asker]; c != nil && (c.parked || dropped) && !retryable(answer.Code) && answer.Code != kv.OK {
			r.finish(c, kv.Reply{Code: answer.Code, Value: answer.Value})
		}
	})
}

// ask submits a question unless slot already holds one.
func (r *Router) ask(now time.Duration, slot **Call, question kv.Request, take func(*kv.Reply)) {
	if *slot != nil {
		return
	}
	*slot = &Call{Request: question, Deadline: now + attemptTimeout, Done: func(c *Call) {
		take(&c.Reply)
		*slot = nil
		r.guide.answered = c.Reply.Code == kv.OK
	}}
	r.Submit(now, *slot)
}

// unpark tries the parked calls again if a question has been answered.
func (r *Router) unpark(now time.Duration) {
	if !r.guide.answered || !r.guide.parked {
		return
	}
	r.guide.answered, r.guide.parked = false, false
	for _, c := range r.callsWhere(func(c *Call) bool { return c.parked }) {
		r.dispatch(now, c)
	}
}
