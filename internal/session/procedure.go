package session

import (
	"context"
	"sync"
	"time"

	"github.com/rangekv/rangekv/internal/route"
	"github.com/rangekv/rangekv/kv"
)

// tidyWithin bounds how long Close waits for procedures in the background.
const tidyWithin = time.Second

// background counts the procedures that no caller waits for.
type background struct {
	mu      sync.Mutex
	closing bool
	running sync.WaitGroup
}

func (s *Session) rangeEnd(key string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.router.RangeEnd(key)
}

// perform drives a procedure to its end. Once ctx has ended, every request fails at once.
func (s *Session) perform(ctx context.Context, p route.Procedure) {
	for round := p.Next(); len(round) > 0; round = p.Next() {
		replies := make([]kv.Reply, len(round))
		switch {
		case ctx.Err() != nil:
			for i := range replies {
				replies[i] = kv.Failure(ended(ctx))
			}
		case route.Hasty(round):
			s.awaitAny(ctx, round)
		default:
			waiters := make([]*waiter, len(round))
			for i := range round {
				waiters[i] = s.begin(ctx, &round[i])
			}
			for i, w := range waiters {
				replies[i], _ = s.await(ctx, w) // the reply has its code
			}
		}
		p.Accept(replies)
	}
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

// performLater drives a procedure, unless it is nil, in the background.
func (s *Session) performLater(p route.Procedure) {
	b := &s.background
	b.mu.Lock()
	defer b.mu.Unlock()
	if p != nil && !b.closing {
		b.running.Go(func() { s.perform(s.ctx, p) })
	}
}

// tidy gives the procedures in the background a moment to finish, since others wait for their locks.
func (s *Session) tidy() {
	s.background.mu.Lock()
	s.background.closing = true
	s.background.mu.Unlock()
	defer time.AfterFunc(tidyWithin, s.stop).Stop()
	s.background.running.Wait()
}

// withCause makes the error of work that ctx cut short match ctx's error too.
func withCause(ctx context.Context, err error) error {
	if code := kv.CodeOf(err); ctx.Err() != nil && (code == kv.Unavailable || code == kv.UnknownOutcome || code == kv.Overloaded) {
		return &kv.Error{Code: code, Message: err.Error(), Cause: ctx.Err()}
	}
	return err
}

func ended(ctx context.Context) error {
	return withCause(ctx, kv.Errorf(kv.Unavailable, "failed with no effect: %v", ctx.Err()))
}
