package main

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rangekv/rangekv/internal/bench"
	"github.com/rangekv/rangekv/internal/session"
)

const (
	watchers      = 100
	watchedPrefix = "watched/"
	// steadyPuts is a rate that leaves either system mostly idle.
	steadyPuts = 50
	// catchUpTimeout bounds the wait for the events that were still to come when the puts ended.
	catchUpTimeout, catchUpPoll = 3 * time.Minute, 10 * time.Millisecond

	// A commit lies between its put's call and its answer, so delays count from each.
	sinceCall, sinceAnswer = "from call,", "from answer,"
	// leastDelay stands for that of an event which came before its put's answer.
	leastDelay = time.Microsecond
	// A value begins with the number of its put.
	putNumberBytes = 8
)

// watching measures the events that watchers get, under puts at a rate or, with zero, that of the cell.
func watching(rate int) method {
	return method{data: watchedPrefix, knob: connectionsKnob, timed: true, paced: rate > 0, run: func(ctx context.Context, a attempt) (turn, error) {
		writer, disconnectWriter, err := a.endpoint.openClient(ctx, a.setting)
		if err != nil {
			return turn{}, err
		}
		defer disconnectWriter()
		reader, disconnectReader, err := a.endpoint.openTransactor(ctx, a.setting)
		if err != nil {
			return turn{}, err
		}
		defer disconnectReader()
		b := &broadcast{timeEvery: watchers}
		if rate > 0 {
			a.config.Rate, b.timeEvery = rate, 1
		}
		ctx, stop, err := b.startWatchers(ctx, reader)
		defer stop()
		if err != nil {
			return turn{}, err
		}
		return a.observe(ctx, func(ctx context.Context) (bench.Result, error) { return b.run(ctx, writer, a.config) })
	}}
}

// broadcast is one turn's puts, and their arrivals at each watcher.
type broadcast struct {
	// A watcher times one put in timeEvery, which keeps the clock out of a fast run's cost.
	timeEvery uint64
	audience  [watchers]audienceMember

	mu   sync.Mutex
	puts []putTimes
}

type putTimes struct{ called, answered time.Time }

type audienceMember struct {
	// arrivals may be read once events has counted them all.
	arrivals []arrival
	events   atomic.Int64
	_        [96]byte // so that no two watchers count in one cache line
}

type arrival struct {
	put uint64
	at  time.Time
}

// startWatchers returns once all have begun. The context ends if one fails.
func (b *broadcast) startWatchers(ctx context.Context, reader transactor) (_ context.Context, stop func(), _ error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer time.AfterFunc(setupTimeout, func() { cancel(fmt.Errorf("the watchers did not begin in %v", setupTimeout)) }).Stop()
	var running, beginning sync.WaitGroup
	beginning.Add(watchers)
	for i := range b.audience {
		member, begun := &b.audience[i], sync.OnceFunc(beginning.Done)
		running.Go(func() {
			defer begun()
			cancel(reader.watch(ctx, watchedPrefix, begun, func(value []byte) {
				if put := binary.BigEndian.Uint64(value); (put+uint64(i))%b.timeEvery == 0 {
					member.arrivals = append(member.arrivals, arrival{put, time.Now()})
				}
				member.events.Add(1)
			}))
		})
	}
	beginning.Wait()
	return ctx, func() { cancel(nil); running.Wait() }, context.Cause(ctx)
}

func (b *broadcast) put(ctx context.Context, writer bench.Store, key string, filler []byte) error {
	value := make([]byte, max(len(filler), putNumberBytes))
	copy(value, filler)
	b.mu.Lock()
	number := len(b.puts)
	b.puts = append(b.puts, putTimes{called: time.Now()})
	b.mu.Unlock()
	binary.BigEndian.PutUint64(value, uint64(number))
	err := writer.Put(ctx, watchedPrefix+key, value)
	answered := time.Now()
	b.mu.Lock()
	defer b.mu.Unlock()
	b.puts[number].answered = answered
	return err
}

// tally is the events that had been delivered at a time.
type tally struct {
	at     time.Time
	events int64
}

func (b *broadcast) tallyAfter(d time.Duration) <-chan tally {
	taken := make(chan tally, 1)
	time.AfterFunc(d, func() {
		t := tally{at: time.Now()}
		for i := range b.audience {
			t.events += b.audience[i].events.Load()
		}
		taken <- t
	})
	return taken
}

// run makes the puts, and returns the rate and the delays of their events.
func (b *broadcast) run(ctx context.Context, writer bench.Store, config bench.Config) (bench.Result, error) {
	opening, closing := b.tallyAfter(config.Warmup), b.tallyAfter(config.Warmup+config.Duration)
	store := eachPut{do: func(ctx context.Context, key string, value []byte) error { return b.put(ctx, writer, key, value) }}
	result, err := runFlawless(ctx, store, config)
	if err != nil {
		return result, err
	}
	first, last := <-opening, <-closing
	if err := b.catchUp(ctx); err != nil {
		return result, err
	}
	var fromCall, fromAnswer []time.Duration
	for i := range b.audience {
		for _, a := range b.audience[i].arrivals {
			if put := b.puts[a.put]; put.answered.After(first.at) {
				fromCall, fromAnswer = append(fromCall, a.at.Sub(put.called)), append(fromAnswer, max(a.at.Sub(put.answered), leastDelay))
			}
		}
	}
	result.Stats = percentiles(fromCall)
	result.Kinds = map[string]bench.Stats{sinceCall: result.Stats, sinceAnswer: percentiles(fromAnswer)}
	result.Operations = last.events - first.events
	result.PerSecond = float64(result.Operations) / last.at.Sub(first.at).Seconds()
	return result, nil
}

// catchUp waits until each watcher has an event for each put, and fails if one has more.
func (b *broadcast) catchUp(ctx context.Context) error {
	deadline, want := time.Now().Add(catchUpTimeout), int64(len(b.puts))
	for i := range b.audience {
		events := &b.audience[i].events
		for events.Load() < want && time.Now().Before(deadline) {
			if session.Pause(ctx, catchUpPoll) != nil {
				return context.Cause(ctx)
			}
		}
		if got := events.Load(); got != want {
			return fmt.Errorf("a watcher got %d events of %d puts", got, want)
		}
	}
	return nil
}

func percentiles(delays []time.Duration) bench.Stats {
	if len(delays) == 0 {
		return bench.Stats{}
	}
	slices.Sort(delays)
	at := func(thousandths int) time.Duration { return delays[len(delays)*thousandths/1000] }
	return bench.Stats{P50: at(500), P99: at(990), P999: at(999)}
}
