//go:build acceptance

package integration

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/rangekv/rangekv/internal/bench"
)

// longPatience bounds a test that writes for minutes.
const longPatience = 30 * time.Minute

func TestAcceptanceGrowthTenMillionKeys(t *testing.T) {
	// The cache is half of a node's memory.
	const cacheMiB, slackMiB = 512, 512
	start := func() *fixture { return startFlaggedFor(t, 3, longPatience, "--memory", fmt.Sprint(2*cacheMiB, "MiB")) }
	many, few := workload("c"), workload("c")
	many.Keys = scaled(10_000_000)

	large, started := start(), time.Now()
	loading := large.peakResident(large.background(func() error { return large.importData(many) }))
	t.Logf("importing %d keys took %.0f s, and left %v on three nodes", many.Keys, time.Since(started).Seconds(), large.diskUsage())
	atMost(t, "a node's resident MiB meanwhile", loading, cacheMiB+slackMiB)
	large.awaitStill()

	// This longer run also fills the cache.
	filling := many
	filling.Duration = scaled(45 * time.Second)
	reading := large.peakResident(large.background(func() error {
		_, err := large.drive(large.store(), filling)
		return err
	}))
	atMost(t, "a node's resident MiB under gets", reading, cacheMiB+slackMiB)

	small := start()
	must(t, small.importData(few))
	rates := medians(large.gauge(large.store(), many), small.gauge(small.store(), few))
	keepsUp(t, fmt.Sprintf("Zipfian gets of %d keys against %d", many.Keys, few.Keys), rates[0], rates[1], 0.5)
}

func TestAcceptanceGrowthTenMinutesOfPuts(t *testing.T) {
	const minutes = 10
	f, config := startFlaggedFor(t, 3, longPatience), workload("puts")
	config.Warmup, config.Duration = 0, scaled(time.Minute)
	must(t, f.importData(config))
	var results [minutes]bench.Result
	var peakBytes [minutes]int64
	var longest time.Duration
	for m := range minutes {
		over := f.background(func() (err error) {
			results[m], err = f.drive(f.store(), config)
			return err
		})
		// The wait is short, so that the nodes get no rest between two minutes.
		due := elapsed(0)
		f.await("the minute to end", func() bool {
			if due() {
				peakBytes[m], due = max(peakBytes[m], f.diskUsage().total), elapsed(time.Second)
			}
			return over()
		})
		longest = max(longest, results[m].Max)
		t.Logf("minute %d: %.0f puts a second, the longest %d ms, up to %d MiB on three nodes",
			m+1, results[m].PerSecond, results[m].Max.Milliseconds(), peakBytes[m]/mebibyte)
	}
	keepsUp(t, "the last minute against the first", results[minutes-1].PerSecond, results[0].PerSecond, 0.8)
	within(t, "the longest put", longest, 250*time.Millisecond)
	// History grows for five minutes, and then compactions make the use rise and
	// fall, so peaks are compared. Steady growth would give about 1.2.
	atMost(t, "the peak of disk use in the last two minutes, over that in the three before",
		float64(slices.Max(peakBytes[8:]))/float64(slices.Max(peakBytes[5:8])), 1.1)
}

func TestAcceptanceGrowthAScanOverAMillionDeletedKeys(t *testing.T) {
	const rows = 50
	f, doomed := startFlaggedFor(t, 3, longPatience), workload("puts")
	f.configure("history=1s")
	doomed.Keys, doomed.ValueBytes = scaled(1_000_000), 64
	must(t, f.importData(doomed))
	// These sort after the doomed keys, so the same scan comes to step over all of those.
	for i := range rows {
		f.put(fmt.Sprintf("~%0*d", int(doomed.KeyBytes)-1, i), string(noise(int(doomed.ValueBytes))))
	}
	alone := workload("puts")
	alone.Callers, alone.Warmup, alone.Duration = 1, 0, scaled(time.Second)
	scans := f.gauge(insteadOfPuts(func(ctx context.Context, _ string, _ []byte) error {
		got, _, err := f.store().Scan(ctx, "", "", rows)
		if err == nil && got != rows {
			return fmt.Errorf("the scan gave %d rows, want %d", got, rows)
		}
		return err
	}), alone)
	f.awaitStill()
	before := medians(scans)[0]

	must(t, bench.Load(f.ctx, insteadOfPuts(func(ctx context.Context, key string, _ []byte) error {
		return f.client.Delete(ctx, key)
	}), doomed, nil))
	deleted, overdue := time.Now(), elapsed(max(scaled(2*time.Minute), 10*time.Second))
	t.Logf("just after %d keys were deleted: %.0f scans a second", doomed.Keys, scans())
	// Nothing but the speed shows a client that collection is over.
	f.await("the deleted keys to be collected", func() bool { return scans() >= unchanged*before || overdue() })
	what := fmt.Sprintf("scans of %d rows, %.0f s after the deletion against before it", rows, time.Since(deleted).Seconds())
	keepsUp(t, what, medians(scans)[0], before, unchanged)
	if got, want := f.run("scan", "--count"), fmt.Sprintln(rows); got != want {
		t.Errorf("%q keys are left, want %q", got, want)
	}
}
