package main

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/rangekv/rangekv/internal/bench"
	"github.com/rangekv/rangekv/internal/session"
)

const (
	// failoverKey takes every write, so that no split can give it another leader.
	failoverKey     = "failover"
	failoverWriters = 16
	// failoverLeadIn is how long writes flow before the kill.
	failoverLeadIn = time.Second
	// etcd leaves a write that it forwarded to a dead leader unanswered for
	// seconds. Each writer gives up after a time of its own, so that tries are
	// spread out and one soon follows the election.
	etcdTryTimeout, etcdTryTimeoutStep = 50 * time.Millisecond, 5 * time.Millisecond
	retryPause                         = 2 * time.Millisecond
)

// failover is the method that kills the leader under writes. The argument is as
// in system.victim.
func failover(oracle bool) method {
	return method{knob: knob{choices: []int{1}}, spoils: true, run: func(ctx context.Context, a attempt) (turn, error) {
		gap, err := a.killLeader(ctx, oracle)
		return turn{gap: gap}, err
	}}
}

func (a attempt) killLeader(ctx context.Context, oracle bool) (time.Duration, error) {
	a.endpoint.Addrs = a.endpoint.AllAddrs
	store, disconnect, err := a.endpoint.openClient(ctx, 1)
	if err != nil {
		return 0, err
	}
	defer disconnect()
	var writers sync.WaitGroup
	defer writers.Wait()
	ctx, cancel := context.WithTimeout(ctx, setupTimeout)
	defer cancel()
	if _, err := a.system.victim(ctx, oracle); err != nil {
		return 0, err
	}
	meter := &gapMeter{resumed: make(chan time.Duration, 1)}
	for i := range time.Duration(failoverWriters) {
		timeout := setupTimeout // rangekv's client retries by itself
		if a.endpoint.System == etcdName {
			timeout = etcdTryTimeout + i*etcdTryTimeoutStep
		}
		writers.Go(func() { keepWriting(ctx, store, make([]byte, a.config.ValueBytes), timeout, meter) })
	}
	if err := session.Pause(ctx, failoverLeadIn); err != nil {
		return 0, err
	}
	victim, err := a.system.victim(ctx, oracle) // leaders may have moved since
	if err != nil {
		return 0, err
	}
	meter.killing(time.Now())
	victim.Kill()
	meter.killed(time.Now())
	select {
	case gap := <-meter.resumed:
		return gap, nil
	case <-ctx.Done():
		return 0, fmt.Errorf("waiting for a write to succeed after the kill: %w", ctx.Err())
	}
}

func keepWriting(ctx context.Context, store bench.Store, value []byte, timeout time.Duration, meter *gapMeter) {
	for ctx.Err() == nil {
		began := time.Now()
		try, cancel := context.WithTimeout(ctx, timeout)
		err := store.Put(try, failoverKey, value)
		cancel()
		if err == nil {
			meter.succeeded(began, time.Now())
		} else {
			_ = session.Pause(ctx, retryPause) // the loop sees the end of ctx
		}
	}
}

// gapMeter finds the longest time with no write acknowledged, from a kill until
// a write that began after the death succeeds. Writes that were already in
// flight may succeed without a new leader, and so prove nothing.
type gapMeter struct {
	// resumed gets the gap. It needs room for one.
	resumed chan time.Duration

	mu         sync.Mutex
	last, dead time.Time
	longest    time.Duration
}

func (m *gapMeter) killing(now time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.last, m.longest = now, 0
}

func (m *gapMeter) killed(now time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.dead = now
}

func (m *gapMeter) succeeded(began, now time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if now.After(m.last) {
		m.last, m.longest = now, max(m.longest, now.Sub(m.last))
	}
	if !m.dead.IsZero() && began.After(m.dead) {
		select {
		case m.resumed <- m.longest:
		default:
		}
	}
}
