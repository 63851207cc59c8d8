package sim

import (
	"fmt"
	"iter"
	"runtime/debug"
	"slices"
	"time"

	"github.com/rangekv/rangekv/internal/access"
	"github.com/rangekv/rangekv/internal/route"
	"github.com/rangekv/rangekv/kv"
)

// caller is the access.Driver of one piece of blocking code. That runs as a
// coroutine, so the simulation is still on one thread, in one order.
type caller struct {
	*Client
	yield  func(struct{}) bool
	resume func() (struct{}, bool)
	// waiting is set while it has yielded.
	waiting bool
	// risk is the chance that its client crashes before each request, and then sends nothing more.
	risk    float64
	crashed bool
	// crossings counts its transactions that have taken locks.
	crossings int
}

// closed unwinds the coroutines that are left when their cluster closes.
type closed struct{}

// Spawn starts blocking code.
func (cl *Client) Spawn(body func(access.Caller)) {
	cl.spawn(0, func(c *caller) { body(access.Caller{Driver: c}) })
}

func (cl *Client) spawn(risk float64, body func(*caller)) {
	c := &caller{Client: cl, risk: risk}
	var stop func()
	c.resume, stop = iter.Pull(func(yield func(struct{}) bool) {
		defer func() {
			delete(cl.cluster.callers, c)
			if r := recover(); r != nil && r != (closed{}) {
				panic(fmt.Sprintf("%v\n%s", r, debug.Stack()))
			}
		}()
		c.yield = yield
		body(c)
	})
	cl.cluster.callers[c] = stop
	cl.after(0, func() { c.resume() })
}

// Call runs blocking code to its end.
func (cl *Client) Call(body func(access.Caller)) {
	cl.cluster.t.Helper()
	done := false
	cl.Spawn(func(c access.Caller) {
		body(c)
		done = true
	})
	cl.cluster.RunUntil("a call is over", func() bool { return done })
}

// await blocks until the function that start is given has been called.
func (c *caller) await(start func(done func())) { c.begin(start)() }

func (c *caller) begin(start func(done func())) (wait func()) {
	done := false
	start(func() {
		if done = true; c.waiting {
			c.resume()
		}
	})
	return func() {
		for !done {
			if c.waiting = true; !c.yield(struct{}{}) {
				panic(closed{})
			}
			c.waiting = false
		}
	}
}

func (c *caller) send(request kv.Request, done func(kv.Reply)) {
	if c.crashed = c.crashed || c.cluster.happens(c.risk); c.crashed {
		done(kv.Failure(kv.Errorf(kv.Unavailable, "the client has crashed")))
		return
	}
	c.Go(request, done)
}

func (c *caller) Do(request kv.Request) kv.Reply { return c.Begin(request)(true) }

func (c *caller) Begin(request kv.Request) func(wanted bool) kv.Reply {
	var reply kv.Reply
	wait := c.begin(func(done func()) {
		c.send(request, func(r kv.Reply) {
			reply = r
			done()
		})
	})
	return func(wanted bool) kv.Reply {
		if wanted {
			wait()
		}
		return reply
	}
}

// oneRound is a procedure that keeps its replies.
type oneRound struct {
	round   []kv.Request
	replies []kv.Reply
}

func (o *oneRound) Next() []kv.Request { return o.round }

func (o *oneRound) Accept(replies []kv.Reply) { o.round, o.replies = nil, replies }

func (c *caller) Ask(round []kv.Request) []kv.Reply {
	p := &oneRound{round: round}
	c.await(func(done func()) { route.Run(p, c.send, done) })
	return p.replies
}

func (c *caller) Later(p route.Procedure) {
	c.crossings++
	route.Run(p, c.send, func() {})
}

func (c *caller) Repeat(period time.Duration, times int, next func() route.Procedure) (stop func()) {
	var again func()
	again = func() {
		c.after(period, func() {
			if times--; times >= 0 {
				route.Run(next(), c.send, again)
			}
		})
	}
	again()
	return func() { times = 0 }
}

// Hold pins nothing, so that simulated readers often meet the horizon.
func (*caller) Hold(kv.Pin) (release func()) { return func() {} }

func (c *caller) Pause(wait time.Duration) bool {
	c.await(func(done func()) { c.after(wait, done) })
	return !c.crashed
}

func (c *caller) Catalog() *kv.Catalog       { return c.router.Catalog() }
func (c *caller) Learn(catalog *kv.Catalog)  { c.router.Learn(catalog) }
func (c *caller) RangeEnd(key string) string { return c.router.RangeEnd(key) }
func (c *caller) NewID() kv.TxnID            { return c.newID() }
func (c *caller) Counters() *access.Counters { return &c.counters }

// collect returns the rows of some pages, and their revision.
func collect(pages iter.Seq2[access.Page, error]) (rows []kv.Row, at kv.Revision, _ error) {
	for page, err := range pages {
		if err != nil {
			return nil, 0, err
		}
		rows, at = slices.AppendSeq(rows, page.Rows.All()), page.Revision
	}
	return rows, at, nil
}
