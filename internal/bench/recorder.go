package bench

import (
	"runtime"
	"sync"
	"time"

	hdr "github.com/HdrHistogram/hdrhistogram-go"
)

// maxLatency is longer than any run.
const maxLatency = 3 * maxDuration

// recorder collects the outcomes of a run. Callers share a few shards, so that
// its memory follows the number of processors and not of callers.
type recorder struct {
	warmup time.Duration
	shards []*shard
}

type shard struct {
	warmup time.Duration

	mu sync.Mutex
	// succeeded and failed include the warm-up; latencies do not.
	succeeded int64
	failed    [kinds]int64
	// latencies is nil for the kinds that the workload lacks.
	latencies    [kinds]*hdr.Histogram
	firstError   error
	firstErrorAt time.Duration
}

// newHistogram keeps three significant digits, down to 64 ns, in 250 KiB.
func newHistogram() *hdr.Histogram { return hdr.New(64, int64(maxLatency), 3) }

func newRecorder(c Config, m mix) *recorder {
	r := &recorder{warmup: c.Warmup}
	for range min(c.Callers, 2*runtime.GOMAXPROCS(0)) {
		s := &shard{warmup: c.Warmup}
		for k, percent := range m {
			if percent > 0 {
				s.latencies[k] = newHistogram()
			}
		}
		r.shards = append(r.shards, s)
	}
	return r
}

func (r *recorder) shard(caller int) *shard { return r.shards[caller%len(r.shards)] }

// record notes an operation. It is measured if it ended after the warm-up, so
// a stall that began in the warm-up still shows.
func (s *shard) record(k kind, start, end time.Duration, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		s.failed[k]++
		if s.firstError == nil {
			s.firstError, s.firstErrorAt = err, end
		}
		return
	}
	s.succeeded++
	if end > s.warmup {
		_ = s.latencies[k].RecordValue(int64(min(end-start, maxLatency))) // it fails only out of range
	}
}

// counts returns the operations that have finished, warm-up included.
func (r *recorder) counts() (succeeded, failed int64) {
	for _, s := range r.shards {
		s.mu.Lock()
		succeeded += s.succeeded
		for _, n := range s.failed {
			failed += n
		}
		s.mu.Unlock()
	}
	return succeeded, failed
}

// result sums the shards, once the callers have returned.
func (r *recorder) result(measured time.Duration) Result {
	result := Result{Seconds: measured.Seconds(), Kinds: map[string]Stats{}}
	all := newHistogram()
	var allFailed int64
	for k := range kinds {
		if r.shards[0].latencies[k] == nil {
			continue
		}
		latencies := newHistogram()
		var failed int64
		for _, s := range r.shards {
			latencies.Merge(s.latencies[k])
			failed += s.failed[k]
		}
		result.Kinds[k.String()] = newStats(latencies, failed, measured)
		all.Merge(latencies)
		allFailed += failed
	}
	result.Stats = newStats(all, allFailed, measured)
	earliest := maxLatency
	for _, s := range r.shards {
		if s.firstError != nil && s.firstErrorAt < earliest {
			result.firstError, earliest = s.firstError, s.firstErrorAt
		}
	}
	return result
}
