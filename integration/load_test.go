package integration

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// gently is a pause between a caller's operations that leaves the processor to the nodes.
const gently = 5 * time.Millisecond

// load is callers that repeat an operation in the background.
type load struct {
	f       *fixture
	callers *errgroup.Group
	// failed ends with the first error.
	failed   context.Context
	stopping atomic.Bool
	done     atomic.Int64
}

func (f *fixture) startLoad(callers int, pause time.Duration, operation func(caller int) error) *load {
	l := &load{f: f}
	l.callers, l.failed = errgroup.WithContext(f.ctx)
	for caller := range callers {
		l.callers.Go(func() error {
			for ; !l.stopping.Load() && l.failed.Err() == nil; time.Sleep(pause) {
				if err := operation(caller); err != nil {
					return fmt.Errorf("caller %d: %w", caller, err)
				}
				l.done.Add(1)
			}
			return nil
		})
	}
	f.t.Cleanup(func() { _ = l.callers.Wait() }) // stop has reported the error, or the test has failed already
	return l
}

// advance waits for more operations to complete.
func (l *load) advance(operations int64) {
	l.f.t.Helper()
	goal := l.done.Load() + operations
	l.f.await("the load to advance", func() bool {
		if l.failed.Err() != nil {
			l.stop()
		}
		return l.done.Load() >= goal
	})
}

// stop lets the operations in progress finish, and returns the number
// completed. It ends the test if any failed.
func (l *load) stop() int64 {
	l.f.t.Helper()
	l.stopping.Store(true)
	must(l.f.t, l.callers.Wait())
	return l.done.Load()
}

// disturb splits at each key, and kills the leader of the new range. The load
// advances by the given operations between any two of those steps.
func (l *load) disturb(operations int64, keys ...string) {
	f := l.f
	f.t.Helper()
	for round, key := range keys {
		l.advance(operations)
		f.split(key)
		// Losing the oracle with the leader takes another path than losing the leader alone.
		victim := f.oracle()
		if round%2 == 1 {
			victim = f.except(victim)[0]
		}
		f.lead(key, victim)
		l.advance(operations)
		victim.Kill()
		l.advance(operations)
		f.restart(victim)
	}
	l.advance(operations)
}
