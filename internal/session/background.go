package session

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/rangekv/rangekv/internal/route"
	"github.com/rangekv/rangekv/kv"
)

const (
	// tidyWithin bounds how long Close waits for procedures in the background.
	tidyWithin = time.Second
	// pinAfter is how long a reader runs before it pins its revision. It is well under the shortest history.
	pinAfter = 250 * time.Millisecond
)

// background counts the procedures that no caller waits for.
type background struct {
	mu      sync.Mutex
	closing bool
	running sync.WaitGroup
}

func (d *driver) Later(p route.Procedure) {
	s, b := d.session, &d.session.background
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.closing {
		b.running.Go(func() { s.In(s.ctx).Perform(p) })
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

// unlessStopped starts work after a wait, unless stop is called first. Stop also
// ends the work's context. Most callers are done well before that, and pay only for a timer.
func (s *Session) unlessStopped(wait time.Duration, work func(context.Context)) (stop func()) {
	stopped := make(chan struct{})
	timer := time.AfterFunc(wait, func() {
		ctx, cancel := context.WithCancel(s.ctx)
		go func() {
			defer cancel()
			select {
			case <-stopped:
			case <-ctx.Done():
			}
		}()
		work(ctx)
	})
	return sync.OnceFunc(func() {
		timer.Stop()
		close(stopped)
	})
}

func (d *driver) Repeat(period time.Duration, times int, next func() route.Procedure) (stop func()) {
	return d.session.unlessStopped(period, func(ctx context.Context) {
		for more := true; more && times > 0; more, times = Pause(ctx, period) == nil, times-1 {
			d.session.In(ctx).Perform(next())
		}
	})
}

func (d *driver) Hold(pin kv.Pin) (release func()) {
	s := d.session
	return s.unlessStopped(pinAfter, func(ctx context.Context) {
		pin := pin // so that only a reader that gets this far allocates one
		pin.ID = rand.Uint64()
		for more := true; more; {
			renewIn := kv.PinLife / 3
			if _, err := s.Do(ctx, kv.Request{Op: kv.OpPin, Value: kv.JSON(pin)}); err != nil {
				renewIn = pinAfter
			}
			more = Pause(ctx, renewIn) == nil
		}
		// If this fails, the pin runs out by itself.
		_, _ = s.Do(s.ctx, kv.Request{Op: kv.OpPin, Value: kv.JSON(kv.Pin{ID: pin.ID})})
	})
}
