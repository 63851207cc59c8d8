package session

import (
	"context"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rangekv/rangekv/internal/access"
	"github.com/rangekv/rangekv/internal/route"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rpc"
)

// DefaultTimeout bounds a request whose context has no deadline.
const DefaultTimeout = 10 * time.Second

// Options configure a session. Zero values are defaults.
type Options struct {
	// Timeout bounds each request whose context has no deadline.
	Timeout time.Duration
	Dial    rpc.Dialer
	Credentials
}

// Session is one client of a cluster. It is safe for concurrent use.
type Session struct {
	options Options
	started time.Time
	ctx     context.Context
	stop    context.CancelFunc
	workers sync.WaitGroup
	id      kv.ClientID
	// txns counts the transactions that have crossed ranges.
	txns       atomic.Uint64
	background background
	counters   access.Counters

	mu     sync.Mutex
	router *route.Router
	links  map[string]*link
	timer  *time.Timer
}

// New returns a session that finds its cluster through the seed addresses. It
// connects when it is first used.
func New(seeds []string, options Options) (*Session, error) {
	if len(seeds) == 0 {
		return nil, kv.Errorf(kv.Invalid, "no address was given")
	}
	for _, addr := range seeds {
		if err := CheckAddr(addr); err != nil {
			return nil, err
		}
	}
	if options.Timeout < 0 {
		return nil, kv.Errorf(kv.Invalid, "the timeout is %v: it cannot be negative", options.Timeout)
	}
	if options.Timeout == 0 {
		options.Timeout = DefaultTimeout
	}
	if options.Dial == nil {
		options.Dial = rpc.DialTCP
	}
	var err error
	if options.Dial, err = options.secure(options.Dial); err != nil {
		return nil, err
	}
	s := &Session{options: options, started: time.Now(), links: map[string]*link{}, id: kv.ClientID(rand.Uint64() | 1)}
	s.ctx, s.stop = context.WithCancel(context.Background())
	s.router = route.New(s.id, seeds, (*effects)(s))
	s.timer = time.AfterFunc(time.Hour, s.tick)
	return s, nil
}

// CheckAddr refuses an address that is not HOST:PORT.
func CheckAddr(addr string) error {
	_, port, err := net.SplitHostPort(addr)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return kv.Errorf(kv.Invalid, "%.300q is not an address: use HOST:PORT, as in 127.0.0.1:7400", addr)
	}
	return nil
}

// Close ends the calls in progress, and the connections.
func (s *Session) Close() {
	s.tidy()
	s.mu.Lock()
	s.stop()
	s.router.AbandonAll(closedCause)
	s.timer.Stop()
	s.mu.Unlock()
	s.workers.Wait()
}

const closedCause = "the client is closed"

func (s *Session) now() time.Duration { return time.Since(s.started) + 1 }

func (s *Session) tick() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.router.Tick(s.now())
}

// waiter is a call with a goroutine blocked on it.
type waiter struct {
	call route.Call
	done chan struct{}
	wake func(*route.Call)
}

var waiters = sync.Pool{New: func() any {
	w := &waiter{done: make(chan struct{}, 1)}
	w.wake = func(*route.Call) { w.done <- struct{}{} }
	return w
}}

// Do sends a request, retrying until it has an answer or must give up. Its
// error is a *kv.Error. The request's memory is the caller's again on return.
func (s *Session) Do(ctx context.Context, request kv.Request) (kv.Reply, error) {
	if err := request.Check(); err != nil {
		return kv.Reply{}, err
	}
	reply := (&driver{s, ctx}).Do(request)
	return reply, WithCause(ctx, reply.Err())
}

// Go is Do, but does not block and has no context. The request's memory must not
// change until done is called. Done must neither block nor use the session.
func (s *Session) Go(request kv.Request, done func(kv.Reply)) {
	if err := request.Check(); err != nil {
		done(kv.Failure(err))
		return
	}
	s.submit(&route.Call{Request: request, Done: func(c *route.Call) { done(c.Reply) }}, s.options.Timeout)
}

// begin starts a request, which must then be awaited.
func (s *Session) begin(ctx context.Context, request *kv.Request) *waiter {
	timeout := s.options.Timeout
	if _, ok := ctx.Deadline(); ok {
		timeout = 0
	}
	w := waiters.Get().(*waiter)
	w.call.Request, w.call.Done = *request, w.wake
	s.submit(&w.call, timeout)
	return w
}

func (s *Session) abandon(w *waiter, why string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.router.Abandon(&w.call, why)
}

func (s *Session) await(ctx context.Context, w *waiter) kv.Reply {
	if cancelled := ctx.Done(); cancelled == nil {
		<-w.done
	} else {
		select {
		case <-w.done:
		case <-cancelled:
			s.abandon(w, ctx.Err().Error())
			<-w.done
		}
	}
	reply := w.call.Reply
	w.call = route.Call{}
	waiters.Put(w)
	return reply
}

// Relay routes a call that arrived with Forward set, and answers it. It does
// not block.
func (s *Session) Relay(call *kv.Call) {
	s.submit(&route.Call{Request: call.Request, Done: func(c *route.Call) {
		if len(c.Reply.Value) > 0 && call.Op.IsRead() && call.From.Backlogged() {
			c.Reply = kv.Failure(kv.Errorf(kv.Overloaded, "the client is not taking its replies"))
		}
		call.Answer(c.Reply)
	}}, route.RelayTimeout)
}

func (s *Session) submit(call *route.Call, timeout time.Duration) {
	now := s.now()
	if timeout > 0 {
		call.Deadline = now + timeout
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		call.Reply = kv.Failure(kv.Errorf(kv.Unavailable, "failed with no effect: %s", closedCause))
		call.Done(call)
		return
	}
	s.router.Submit(now, call)
}
