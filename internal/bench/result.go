package bench

import (
	"fmt"
	"math"
	"time"

	hdr "github.com/HdrHistogram/hdrhistogram-go"
	"github.com/dustin/go-humanize"
)

// Result is what a run measured, over all operations and for each kind.
type Result struct {
	// Seconds runs from the end of the warm-up to the last answer.
	Seconds float64 `json:"seconds"`
	Stats
	Kinds map[string]Stats `json:"kinds"`
	// Missed counts the operations of a fixed rate that were due but never
	// began, because every caller was busy until the end.
	Missed int64 `json:"missed"`

	firstError error
}

// Err returns nil if no operation failed, and otherwise wraps the first failure.
func (r Result) Err() error {
	if r.Errors == 0 {
		return nil
	}
	return fmt.Errorf("%d of the operations failed; the first: %w", r.Errors, r.firstError)
}

// Stats describe a set of operations. All but Errors are of those that
// succeeded after the warm-up.
type Stats struct {
	Operations int64   `json:"operations"`
	PerSecond  float64 `json:"per_second"`
	// Errors includes the warm-up's.
	Errors int64         `json:"errors"`
	P50    time.Duration `json:"p50_ns"`
	P99    time.Duration `json:"p99_ns"`
	P999   time.Duration `json:"p999_ns"`
	Max    time.Duration `json:"max_ns"`
}

func newStats(latencies *hdr.Histogram, failed int64, measured time.Duration) Stats {
	stats := Stats{Operations: latencies.TotalCount(), Errors: failed}
	if stats.Operations > 0 {
		stats.PerSecond = float64(stats.Operations) / measured.Seconds()
		stats.P50 = time.Duration(latencies.ValueAtPercentile(50))
		stats.P99 = time.Duration(latencies.ValueAtPercentile(99))
		stats.P999 = time.Duration(latencies.ValueAtPercentile(99.9))
		stats.Max = time.Duration(latencies.Max())
	}
	return stats
}

// FormatLatency writes a latency for a table, always in milliseconds.
func FormatLatency(d time.Duration) string {
	return fmt.Sprintf("%.3f ms", float64(d)/float64(time.Millisecond))
}

// FormatRate writes a number of operations a second for a table.
func FormatRate(perSecond float64) string { return humanize.Comma(int64(math.Round(perSecond))) }
