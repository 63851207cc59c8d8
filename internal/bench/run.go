package bench

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"
)

// lastAnswerWait is how long after the end of a run its operations may still
// finish. Then they are cancelled, and count as errors.
const lastAnswerWait = 30 * time.Second

// Run drives a store that holds the data set of c. Operations that fail are
// counted in the Result; the error is for a run that could not start, or that
// ctx cut short. If report is not nil, it is called every second.
func Run(ctx context.Context, store Store, c Config, report func(Progress)) (Result, error) {
	g, err := newGenerator(store, c)
	if err != nil {
		return Result{}, err
	}
	end := c.Warmup + c.Duration
	// A deadline would switch off a client's timeout for each request.
	bounded, cancel := context.WithCancel(ctx)
	defer cancel()
	limit := time.AfterFunc(lastAnswerWait, cancel)
	defer limit.Stop()
	if g.workload.mix[insert] > 0 {
		if err := g.inserts.skipEarlier(bounded, store, g.data); err != nil {
			return Result{}, err
		}
	}
	limit.Reset(end + lastAnswerWait)

	r := &run{generator: g, recorder: newRecorder(c, g.workload.mix), began: time.Now(), end: end}
	if c.Rate > 0 {
		r.schedule = &schedule{perSecond: int64(c.Rate)}
	}
	defer watch(report, r.progress)()
	var callers sync.WaitGroup
	for caller := range c.Callers {
		callers.Go(func() { r.call(bounded, rand.New(rand.NewPCG(c.Seed, uint64(caller))), r.recorder.shard(caller)) })
	}
	callers.Wait()
	if ctx.Err() != nil {
		return Result{}, context.Cause(ctx)
	}
	result := r.recorder.result(max(r.now(), end) - c.Warmup)
	if r.schedule != nil {
		succeeded, failed := r.recorder.counts()
		result.Missed = r.schedule.startsBefore(end) - succeeded - failed
	}
	return result, nil
}

// run is what the callers of one Run share. Its times count from began.
type run struct {
	generator *generator
	recorder  *recorder
	// schedule is nil unless the rate is fixed.
	schedule *schedule
	began    time.Time
	end      time.Duration
}

func (r *run) now() time.Duration { return time.Since(r.began) }

// call is the life of one caller.
func (r *run) call(ctx context.Context, random *rand.Rand, shard *shard) {
	// With one context, every caller would contend for the locks in it.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	timer := time.NewTimer(r.end)
	timer.Stop()
	for now := r.now(); now < r.end && ctx.Err() == nil; {
		start := now
		if r.schedule != nil {
			// Latency counts from the intended start, so a stall is charged
			// to every operation that it held back.
			if start = r.schedule.take(); start >= r.end {
				return
			}
			if start > now {
				timer.Reset(start - now)
				select {
				case <-timer.C:
				case <-ctx.Done():
					return
				}
			}
		}
		k, err := r.generator.operate(ctx, random)
		now = r.now()
		shard.record(k, start, now, err)
	}
}

func (r *run) progress() (Progress, int64) {
	now := r.now()
	succeeded, failed := r.recorder.counts()
	progress := Progress{Phase: Measuring, Fraction: min(float64(now)/float64(r.end), 1), Errors: failed}
	if now < r.recorder.warmup {
		progress.Phase = WarmingUp
	}
	return progress, succeeded
}
