package session

import (
	"context"
	"runtime"
	"time"

	"github.com/rangekv/rangekv/internal/access"
	"github.com/rangekv/rangekv/internal/route"
	"github.com/rangekv/rangekv/kv"
)

// In returns the way to users' operations for a caller with a context. Its errors
// match the context's only once they have been through WithCause.
func (s *Session) In(ctx context.Context) access.Caller {
	return access.Caller{Driver: &driver{s, ctx}, HasToken: s.options.Token != ""}
}

// driver is a session for one context. Once that has ended, every request fails at once.
type driver struct {
	session *Session
	ctx     context.Context
}

func (d *driver) Do(request kv.Request) kv.Reply {
	if d.ctx.Err() != nil {
		return kv.Failure(ended(d.ctx))
	}
	return d.session.await(d.ctx, d.session.begin(d.ctx, &request))
}

func (d *driver) Begin(request kv.Request) func(wanted bool) kv.Reply {
	w := d.session.begin(d.ctx, &request)
	return func(wanted bool) kv.Reply {
		if !wanted {
			d.session.abandon(w, "it is no longer wanted")
		}
		if reply := d.session.await(d.ctx, w); d.ctx.Err() == nil {
			return reply
		}
		return kv.Failure(ended(d.ctx))
	}
}

func (d *driver) Ask(round []kv.Request) []kv.Reply {
	replies := make([]kv.Reply, len(round))
	if len(round) > 0 && route.Hasty(round) {
		runtime.Gosched() // other watchers that one frame has woken take their events before this one asks again
	}
	switch {
	case len(round) == 1 || d.ctx.Err() != nil:
		for i := range round {
			replies[i] = d.Do(round[i])
		}
	case route.Hasty(round):
		d.session.awaitAny(d.ctx, round)
	default:
		waiters := make([]*waiter, len(round))
		for i := range round {
			waiters[i] = d.session.begin(d.ctx, &round[i])
		}
		for i, w := range waiters {
			replies[i] = d.session.await(d.ctx, w)
		}
	}
	return replies
}

func (s *Session) awaitAny(ctx context.Context, round []kv.Request) {
	answered, calls := make(chan struct{}, len(round)), make([]route.Call, len(round))
	for i := range calls {
		calls[i] = route.Call{Request: round[i], Done: func(*route.Call) { answered <- struct{}{} }}
		s.submit(&calls[i], s.options.Timeout)
	}
	select {
	case <-answered:
	case <-ctx.Done():
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range calls {
		s.router.Abandon(&calls[i], "")
	}
}

func (d *driver) Pause(wait time.Duration) bool {
	return Pause(d.ctx, wait) == nil && d.session.ctx.Err() == nil
}

// Pause waits, unless ctx ends first, and returns the error of ctx.
func Pause(ctx context.Context, wait time.Duration) error {
	select {
	case <-time.After(wait):
	case <-ctx.Done():
	}
	return ctx.Err()
}

func (d *driver) Catalog() *kv.Catalog { return d.session.router.Catalog() }

func (d *driver) Learn(catalog *kv.Catalog) {
	d.session.mu.Lock()
	defer d.session.mu.Unlock()
	d.session.router.Learn(catalog)
}

func (d *driver) RangeEnd(key string) string {
	d.session.mu.Lock()
	defer d.session.mu.Unlock()
	return d.session.router.RangeEnd(key)
}

func (d *driver) NewID() kv.TxnID { return kv.TxnID{Client: d.session.id, Seq: d.session.txns.Add(1)} }

func (d *driver) Counters() *access.Counters { return &d.session.counters }

// WithCause makes the error of work that ctx cut short match ctx's error too.
func WithCause(ctx context.Context, err error) error {
	if code := kv.CodeOf(err); (code == kv.Unavailable || code == kv.UnknownOutcome || code == kv.Overloaded) && ctx.Err() != nil {
		return &kv.Error{Code: code, Message: err.Error(), Cause: ctx.Err()}
	}
	return err
}

func ended(ctx context.Context) error {
	return kv.Errorf(kv.Unavailable, "failed with no effect: %v", ctx.Err())
}
