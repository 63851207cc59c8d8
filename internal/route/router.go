package route

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/rangekv/rangekv/kv"
)

const (
	// tickEvery is the longest wait between ticks while there are calls.
	tickEvery = 50 * time.Millisecond
	// attemptTimeout is how long a node that answers pings may hold a call. It
	// is longer than RelayTimeout, so that a relaying node says why it failed.
	attemptTimeout = 3 * time.Second
	// RelayTimeout is how long a node works on a call that it forwards.
	RelayTimeout = 2 * time.Second
	// slowBranch is how long a leader may take over a page of a scatter before a follower is asked too.
	slowBranch = 250 * time.Millisecond
	// A call that is redirected with news retries at once, this many times.
	promptRetries = 6
	maxBackoff    = 32 * time.Millisecond

	never = time.Duration(math.MaxInt64)
)

// Links takes a router's effects. Its methods do not call the router.
type Links interface {
	// Send queues a request, connecting if need be, and keeps none of its
	// memory. It returns false if the queue is full.
	Send(addr string, request *kv.Request) bool
	// Reset breaks the connection to an address, if there is one. LinkDown follows.
	Reset(addr string)
	// WakeAt asks for a Tick at the given time, in place of any asked for before.
	WakeAt(time.Duration)
}

// Router carries calls to the nodes that can answer them. It is not safe for
// concurrent use.
type Router struct {
	id     kv.ClientID
	links  Links
	peers  peers
	cache  cache
	guide  guide
	spread spread
	// Callers read the guide's catalog without the lock, so it must share no cache line with what follows.
	_ [64]byte

	calls  map[uint64]*Call
	lastID uint64
	writes writeLog
	// soonest is at or before every call's due time and deadline.
	wakeAt, soonest time.Duration
}

// New returns a router that finds its cluster through the seed addresses.
func New(id kv.ClientID, seeds []string, links Links) *Router {
	r := &Router{
		id:      id,
		links:   links,
		peers:   peers{byAddr: map[string]*peer{}, byNode: map[kv.NodeID]*peer{}},
		calls:   map[uint64]*Call{},
		wakeAt:  never,
		soonest: never,
	}
	for _, addr := range seeds {
		r.peers.add(addr)
	}
	return r
}

// Submit starts a call, whose request has passed Check.
func (r *Router) Submit(now time.Duration, c *Call) {
	r.lastID++
	c.Request.ID, c.Request.Attempt = r.lastID, 0
	c.relayed = c.Request.Flags&kv.Forward != 0
	r.calls[r.lastID] = c
	if c.ownWrite() {
		c.Request.Origin = kv.Origin{Client: r.id, Seq: r.lastID}
		r.writes.begin(r.lastID)
	}
	r.wake(now + tickEvery)
	r.dispatch(now, c)
}

// Abandon finishes a call now, unless it is finished.
func (r *Router) Abandon(c *Call, why string) {
	if r.calls[c.Request.ID] == c {
		r.finish(c, c.giveUp(why))
	}
}

// AbandonAll finishes every call now.
func (r *Router) AbandonAll(why string) {
	for _, c := range r.callsWhere(func(*Call) bool { return true }) {
		r.Abandon(c, why)
	}
}

// Tick does what has come due.
func (r *Router) Tick(now time.Duration) {
	r.wakeAt = never
	if len(r.calls) == 0 {
		return
	}
	r.watch(now)
	if now >= r.soonest {
		r.tickCalls(now)
	}
	for _, p := range r.peers.list {
		r.admit(now, p)
		r.passStuck(now, p)
	}
	r.wake(min(now+tickEvery, r.soonest))
}

func (r *Router) tickCalls(now time.Duration) {
	expired := func(c *Call) bool { return c.Deadline != 0 && c.Deadline <= now }
	for _, c := range r.callsWhere(func(c *Call) bool { return c.due <= now || expired(c) }) {
		switch {
		case r.calls[c.Request.ID] != c:
		case expired(c):
			r.Abandon(c, "timed out")
		case c.due > now:
		case c.peer != nil && c.hurried():
			c.slow = c.peer
			r.retry(now, c, c.peer.addr+" is slow", true)
		case c.peer != nil:
			c.inDoubt = true
			r.doubtLeader(c)
			r.retry(now, c, c.peer.addr+" has not answered", true)
		default:
			r.dispatch(now, c)
		}
	}
	r.soonest = never
	for _, c := range r.calls {
		r.schedule(c, c.due)
	}
}

func (r *Router) schedule(c *Call, due time.Duration) {
	c.due, r.soonest = due, min(r.soonest, due, cmp.Or(c.Deadline, never))
}

// Receive takes a reply from addr.
func (r *Router) Receive(now time.Duration, addr string, reply *kv.Reply) {
	c := r.calls[reply.ID]
	current := c != nil && c.peer != nil && reply.Attempt == c.Request.Attempt
	var from *peer
	if current {
		if from = c.peer; c.Request.Op.IsWrite() {
			from.window.answered(now, c, reply.Code)
		}
	} else {
		from = r.peers.add(addr)
	}
	news := false
	for _, route := range reply.Routes {
		news = r.cache.learn(route) || news
	}
	switch {
	case c == nil:
	case reply.Code == kv.DiskFull && (c.inDoubt || !current):
		// The refusal came before the range looked for an earlier result.
		if current {
			r.retry(now, c, string(reply.Value), false)
		}
	case c.Request.Op == kv.OpCommit && reply.Code != kv.OK && !retryable(reply.Code) && (c.inDoubt || !current):
		// Another node may still be at work on an earlier attempt, and have better luck.
		r.finish(c, kv.Failure(kv.Errorf(kv.UnknownOutcome, "outcome unknown: one attempt was lost, and another failed: %s", reply.Value)))
	case !retryable(reply.Code):
		// Any attempt's answer is the answer, since a write has one result.
		r.guide.saw(now, c, reply)
		r.spread.saw(now, c, reply)
		r.finish(c, *reply)
	case current:
		r.refused(now, c, reply, news)
	}
	from.heard(now)
	r.admit(now, from)
	r.unpark(now)
}

func retryable(code kv.Code) bool {
	switch code {
	case kv.Redirect, kv.Forgotten, kv.Locked, kv.Overloaded, kv.Unavailable, kv.UnknownOutcome:
		return true
	default:
		return false
	}
}

func (r *Router) refused(now time.Duration, c *Call, reply *kv.Reply, news bool) {
	c.Reply.Code = reply.Code
	cause := string(reply.Value)
	switch reply.Code {
	case kv.UnknownOutcome:
		c.inDoubt = true
	case kv.Forgotten:
		r.detach(c)
		c.cause = cause
		switch {
		case c.inDoubt:
			r.finish(c, c.giveUp("the cluster no longer remembers the first attempt"))
			return
		case c.relayed:
			r.finish(c, *reply)
			return
		}
		// No attempt has applied, so the write may start again from a newer revision.
		r.guide.know(now, reply.Revision)
		c.Request.Origin.Known, news = 0, true
	case kv.Redirect:
		if route := r.cache.find(c.point()); route != nil && !news {
			// Another call may have brought the news already.
			news = route.Epoch > c.Request.Epoch || route.Leader != 0 && r.peers.byNode[route.Leader] != c.peer
		}
		if !news {
			r.doubtLeader(c)
		}
	default:
	}
	r.retry(now, c, cause, news)
}

// doubtLeader forgets the cached leader if it is the peer that failed the call.
func (r *Router) doubtLeader(c *Call) {
	if c.Request.Op.Target() == kv.ToNode {
		return
	}
	if route := r.cache.find(c.point()); route != nil && r.peers.byNode[route.Leader] == c.peer {
		route.Leader = 0
	}
}

func (c *Call) point() kv.Point {
	if c.Request.Op.Target() == kv.ToSystem {
		return kv.Point{Key: kv.SystemKeyspace.Key("")}
	}
	return c.Request.Point()
}

// retry ends the current attempt, if there is one, and arranges another.
func (r *Router) retry(now time.Duration, c *Call, cause string, promptly bool) {
	r.detach(c)
	c.cause = cause
	c.failures++
	if promptly && c.failures <= promptRetries {
		r.dispatch(now, c)
		return
	}
	if c.failures%promptRetries == 0 {
		r.reconsider(now, c)
	}
	r.schedule(c, now+min(time.Millisecond<<min(c.failures/2, 8), maxBackoff))
	r.wake(c.due)
}

func (r *Router) dispatch(now time.Duration, c *Call) {
	c.parked = false
	request := &c.Request
	request.Flags &^= kv.Forward | kv.AnyReplica
	var best *peer
	if request.Op.Target() == kv.ToNode {
		if request.Node == 0 {
			turn := c.failures
			if request.Op == kv.OpFetch || request.Op == kv.OpCommit {
				turn += int(uint16(r.id >> 1)) // each client keeps to one node, and not all to the same
			}
			r.send(now, c, r.peers.any(turn))
			return
		}
		best = r.peers.byNode[request.Node]
	} else {
		route := r.prepare(now, c)
		if route == nil {
			return
		}
		request.Range, request.Epoch = route.ID, route.Epoch
		if r.spread.covers(now, c, route) {
			r.spread.turn++
			request.Flags |= kv.AnyReplica
			best = r.peers.replica(&route.Descriptor, r.spread.turn)
		} else if best = r.peers.other(&route.Descriptor, c.slow); best != nil && c.failures == 1 {
			request.Flags |= kv.AnyReplica
		} else if best = r.peers.byNode[route.Leader]; !best.up() {
			// Another replica knows the leader. If the one cached is out of
			// reach, that replica is asked to carry the call there too.
			if best != nil && !c.relayed {
				request.Flags |= kv.Forward
			}
			best = cmp.Or(r.peers.replica(&route.Descriptor, c.failures), best)
		}
	}
	if !best.up() && !c.relayed {
		request.Flags |= kv.Forward
		best = r.peers.any(c.failures)
	}
	r.send(now, c, best)
}

func (r *Router) send(now time.Duration, c *Call, p *peer) {
	if !p.up() {
		if !r.deny(now, c) {
			r.retry(now, c, r.unreachable(p), false)
		}
		return
	}
	if r.holdBack(now, c, p) {
		return
	}
	if c.ownWrite() {
		c.Request.Origin.Acked = r.writes.acked(r.calls)
	}
	c.Request.Attempt++
	if !r.links.Send(p.addr, &c.Request) {
		c.Reply.Code = kv.Overloaded
		r.retry(now, c, "too much is queued for "+p.addr, false)
		return
	}
	p.expectAnswer(now)
	p.count(c, 1)
	if c.peer, c.sentAt = p, now; c.hurried() {
		r.schedule(c, now+slowBranch)
		return
	}
	r.schedule(c, now+attemptTimeout<<min(c.failures/promptRetries, 2)+time.Duration(p.bytes)*slowestLink)
}

func (r *Router) unreachable(p *peer) string {
	if p == nil {
		p = r.peers.list[0]
	}
	return fmt.Sprintf("no node that could serve it is in reach: %s", cmp.Or(p.down, "none is known"))
}

func (r *Router) detach(c *Call) {
	if p := c.peer; p != nil {
		p.count(c, -1)
		c.peer = nil
	}
}

func (r *Router) finish(c *Call, reply kv.Reply) {
	r.detach(c)
	delete(r.calls, c.Request.ID)
	if c.relayed && c.Request.Op.Target() != kv.ToNode && len(reply.Routes) == 0 {
		// With this the first router goes direct as soon as it can.
		if route := r.cache.find(c.point()); route != nil && c.Request.Op != kv.OpLookup {
			reply.Routes = []kv.Route{*route}
		}
	}
	c.Reply = reply
	c.Done(c)
}

func (r *Router) wake(at time.Duration) {
	if at < r.wakeAt {
		r.wakeAt = at
		r.links.WakeAt(at)
	}
}

// callsWhere returns the matching calls, oldest first.
func (r *Router) callsWhere(match func(*Call) bool) []*Call {
	var calls []*Call
	for _, c := range r.calls {
		if match(c) {
			calls = append(calls, c)
		}
	}
	slices.SortFunc(calls, func(a, b *Call) int { return cmp.Compare(a.Request.ID, b.Request.ID) })
	return calls
}
