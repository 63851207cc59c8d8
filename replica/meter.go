package replica

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/raft/v3/tracker"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/split"
)

const (
	// A sample holds sampleSize requests. Once there is work enough, half of
	// them are new each second; below that, one in split.MinStride is drawn.
	sampleSize = 512
	// sampleLife is how long an idle range keeps its sample.
	sampleLife = time.Minute
	// shortestMeasure is the least time that a load is worked out over.
	shortestMeasure = 250 * time.Millisecond
)

// tally counts a range's requests, and samples their keys. Any goroutine may add to it.
type tally struct {
	reads, writes, passing, work atomic.Uint64
	// stride, if above split.MinStride, is the work for each request sampled.
	stride atomic.Uint64

	mu     sync.Mutex
	sample split.Sample
}

func (t *tally) add(key string, write bool, requests, work uint64) {
	if write {
		t.writes.Add(requests)
	} else {
		t.reads.Add(requests)
	}
	// Scrambling the count keeps the draw from falling into step with a pattern of keys.
	const golden = 0x9e3779b97f4a7c15
	if draw := t.work.Add(work) * golden; (draw^draw>>29)*golden>>32%max(t.stride.Load(), split.MinStride) >= work {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.sample) == sampleSize {
		t.sample = t.sample[1:]
	}
	t.sample = append(t.sample, split.Touch{Key: strings.Clone(key), Write: write})
}

// Sample returns the keys that the range has lately worked on.
func (r *Replica) Sample() split.Sample {
	t := &r.gate.tally
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sample = slices.DeleteFunc(t.sample, func(touch split.Touch) bool { return !r.state.Descriptor.Span.Contains(touch.Key) })
	return slices.Clone(t.sample)
}

// meter turns a leader's counts into rates.
type meter struct {
	since, activeAt time.Duration
	// Since then: the time with batches in flight, up to busyAt, and the waits of those launched.
	busy, busyAt, queued time.Duration
	launched             int

	measured bool
	load     kv.Load
	strain   kv.Strain
}

// restartMeter forgets what was counted, which was of another term or span.
func (r *Replica) restartMeter() {
	t := &r.gate.tally
	t.reads.Store(0)
	t.writes.Store(0)
	t.passing.Store(0)
	t.work.Store(0)
	r.leader.meter = meter{since: r.env.Now, activeAt: r.env.Now, busyAt: r.env.Now}
}

// elapse brings the busy time up to now. It is called before inFlight changes.
func (m *meter) elapse(now time.Duration, inFlight int) {
	if inFlight > 0 {
		m.busy += now - m.busyAt
	}
	m.busyAt = now
}

// Measure returns a leader's load since the last call, or false if it has not led long enough.
func (r *Replica) Measure() (kv.Load, bool) {
	m, t, now := &r.leader.meter, &r.gate.tally, r.env.Now
	period := now - m.since
	if period < shortestMeasure {
		return m.load, m.measured
	}
	m.elapse(now, len(r.leader.queue.inFlight))
	load := kv.Load{
		Reads: float64(t.reads.Swap(0)), Writes: float64(t.writes.Swap(0)), Passing: float64(t.passing.Swap(0)), Work: float64(t.work.Swap(0)),
	}
	*m = meter{
		since: now, activeAt: m.activeAt, busyAt: now, measured: true, load: load.Times(1 / period.Seconds()),
		strain: kv.Strain{Busy: m.busy.Seconds() / period.Seconds(), Queued: m.queued / time.Duration(max(m.launched, 1))},
	}
	t.stride.Store(uint64(m.load.Work) / (sampleSize / 2))
	if load.Work > 0 {
		m.activeAt = now
	} else if now-m.activeAt > sampleLife {
		t.mu.Lock()
		t.sample = nil
		t.mu.Unlock()
	}
	return m.load, true
}

func (r *Replica) strain() kv.Strain {
	strain := r.leader.meter.strain
	r.eachFollower(func(node kv.NodeID, progress tracker.Progress) {
		if r.nodeUp(node) {
			strain.Lag = max(strain.Lag, r.log.last()-min(progress.Match, r.log.last()))
		}
	})
	return strain
}
