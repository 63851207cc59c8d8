package bench

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rangekv/rangekv/kv"
)

// These tests run on synctest's clock, so every time in them is exact.

const ms = time.Millisecond

var errRefused = errors.New("refused")

func testConfig(workload string) Config {
	c := DefaultConfig()
	c.Workload, c.Keys, c.Callers, c.Warmup, c.Duration = workload, 1000, 1, 0, time.Second
	return c
}

func always(latency time.Duration) func(int) (time.Duration, error) {
	return func(int) (time.Duration, error) { return latency, nil }
}

// loadedStore holds the data set of c, and answers in a millisecond.
func loadedStore(t *testing.T, c Config) *fakeStore {
	t.Helper()
	store := &fakeStore{values: map[string][]byte{}}
	if err := Load(t.Context(), store, c, nil); err != nil {
		t.Fatal(err)
	}
	keys := c.Keys
	if c.HasLargeValues() {
		keys += maxLargeKeys
	}
	if len(store.keys) != keys || len(store.requests) != keys {
		t.Fatalf("loaded %d keys with %d puts, want %d", len(store.keys), len(store.requests), keys)
	}
	store.requests, store.serve = nil, always(ms)
	return store
}

func mustRun(t *testing.T, store Store, c Config) Result {
	t.Helper()
	result, err := Run(t.Context(), store, c, nil)
	if err = errors.Join(err, result.Err()); err != nil {
		t.Fatal(err)
	}
	return result
}

// runServed runs c against a store that answers as serve says.
func runServed(t *testing.T, c Config, serve func(n int) (time.Duration, error)) (result Result) {
	synctest.Test(t, func(t *testing.T) {
		store := loadedStore(t, c)
		store.serve = serve
		var err error
		if result, err = Run(t.Context(), store, c, nil); err != nil {
			t.Fatal(err)
		}
	})
	return result
}

// expectStats allows latencies the histogram's error of a thousandth.
func expectStats(t *testing.T, got, want Stats) {
	t.Helper()
	near := func(a, b time.Duration) bool { return (a - b).Abs() <= b/1000 }
	if got.Operations != want.Operations || got.Errors != want.Errors || math.Abs(got.PerSecond-want.PerSecond) > 0.01 ||
		!near(got.P50, want.P50) || !near(got.P99, want.P99) || !near(got.P999, want.P999) || !near(got.Max, want.Max) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
}

func TestPercentiles(t *testing.T) {
	c := testConfig("c")
	c.Duration = 1000 * 1001 / 2 * ms
	result := runServed(t, c, func(n int) (time.Duration, error) { return time.Duration(n+1) * ms, nil })
	want := Stats{Operations: 1000, PerSecond: 1000 / 500.5, P50: 500 * ms, P99: 990 * ms, P999: 999 * ms, Max: 1000 * ms}
	expectStats(t, result.Stats, want)
	expectStats(t, result.Kinds["get"], want)
}

func TestEveryCallerIsCounted(t *testing.T) {
	c := testConfig("c")
	c.Callers = 1000
	const latency = 100 * ms
	expectStats(t, runServed(t, c, always(latency)).Stats,
		Stats{Operations: 10_000, PerSecond: 10_000, P50: latency, P99: latency, P999: latency, Max: latency})
}

func TestWarmupIsLeftOutButForItsErrors(t *testing.T) {
	c := testConfig("c")
	c.Warmup = time.Second
	result := runServed(t, c, func(n int) (time.Duration, error) {
		switch {
		case n == 0:
			return 100 * ms, errRefused
		case n < 10:
			return 100 * ms, nil
		}
		return ms, nil
	})
	expectStats(t, result.Stats, Stats{Operations: 1000, PerSecond: 1000, Errors: 1, P50: ms, P99: ms, P999: ms, Max: ms})
	if !errors.Is(result.Err(), errRefused) {
		t.Errorf("the error is %v", result.Err())
	}
}

func TestFixedRateChargesAStallToAllItDelays(t *testing.T) {
	c := testConfig("c")
	c.Rate, c.Duration = 100, 10*time.Second
	result := runServed(t, c, func(n int) (time.Duration, error) {
		if n == 100 {
			return time.Second, nil
		}
		return ms, nil
	})
	// Operations are due 10 ms apart and take 1 ms, so each after the stall
	// waits 9 ms less than the one before.
	expectStats(t, result.Stats, Stats{Operations: 1000, PerSecond: 100, P50: ms, P99: 910 * ms, P999: 991 * ms, Max: 1000 * ms})
	if result.Missed != 0 {
		t.Errorf("missed %d", result.Missed)
	}
}

func TestFixedRateIsSharedByTheCallers(t *testing.T) {
	c := testConfig("c")
	c.Rate, c.Callers = 300, 64
	expectStats(t, runServed(t, c, always(ms)).Stats, Stats{Operations: 300, PerSecond: 300, P50: ms, P99: ms, P999: ms, Max: ms})
}

func TestFixedRateReportsWhatItMissed(t *testing.T) {
	c := testConfig("c")
	c.Rate = 1000
	if result := runServed(t, c, always(4*ms)); result.Operations != 250 || result.Missed != 750 {
		t.Errorf("did %d and missed %d", result.Operations, result.Missed)
	}
}

func TestScheduleDoesNotDriftOrOverflow(t *testing.T) {
	for _, rate := range []int64{1, 3, 7919, maxRate} {
		s := schedule{perSecond: rate}
		if start := s.start(rate * 86_400); start != 24*time.Hour {
			t.Errorf("at %d a second, the second day starts at %v", rate, start)
		}
		for _, end := range []time.Duration{1, 333_333_333, 333_333_334, time.Second, 2 * maxDuration} {
			if n := s.startsBefore(end); s.start(n-1) >= end || s.start(n) < end {
				t.Errorf("at %d a second, %d start before %v", rate, n, end)
			}
		}
	}
}

func TestRunEndsThoughTheStoreNeverAnswers(t *testing.T) {
	c := testConfig("c")
	c.Callers = 3
	result := runServed(t, c, always(maxDuration))
	if result.Errors != 3 || result.Seconds != (c.Duration+lastAnswerWait).Seconds() {
		t.Errorf("got %+v", result)
	}
}

func TestRunStopsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := testConfig("c")
		c.Rate, c.Callers, c.Duration = 1, 10, time.Hour
		store, began := loadedStore(t, c), time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), 1500*ms)
		defer cancel()
		if _, err := Run(ctx, store, c, nil); !errors.Is(err, context.DeadlineExceeded) || time.Since(began) != 1500*ms {
			t.Errorf("got %v after %v", err, time.Since(began))
		}
	})
}

func TestProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := testConfig("c")
		c.Rate, c.Warmup, c.Duration = 10, 1500*ms, time.Second
		var got []Progress
		if _, err := Run(t.Context(), loadedStore(t, c), c, func(p Progress) { got = append(got, p) }); err != nil {
			t.Fatal(err)
		}
		want := []Progress{{Phase: WarmingUp, Fraction: 0.4, PerSecond: 10}, {Phase: Measuring, Fraction: 0.8, PerSecond: 10}}
		if !slices.Equal(got, want) {
			t.Errorf("got %+v", got)
		}
	})
}

func TestLoadStopsAtAnError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &fakeStore{values: map[string][]byte{}, serve: func(n int) (time.Duration, error) {
			if n < 300 {
				return ms, nil
			}
			return 2 * ms, errRefused
		}}
		err := Load(t.Context(), store, testConfig("c"), nil)
		if !errors.Is(err, errRefused) || !strings.Contains(err.Error(), "300 of 1000 keys") {
			t.Errorf("got %v", err)
		}
	})
}

func TestBadConfigsAreRefused(t *testing.T) {
	for want, spoil := range map[string]func(*Config){
		`unknown workload "g"`:   func(c *Config) { c.Workload = "g" },
		"--keys cannot be 0":     func(c *Config) { c.Keys = 0 },
		"--key-size cannot be 9": func(c *Config) { c.KeyBytes = 9 },
		"--value-size":           func(c *Config) { c.ValueBytes = kv.MaxValueBytes + 1 },
		"--zipf cannot be 2.6":   func(c *Config) { c.Zipf = 2.6 },
		"--zipf cannot be NaN":   func(c *Config) { c.Zipf = math.NaN() },
		"--callers":              func(c *Config) { c.Callers = 0 },
		"--rate":                 func(c *Config) { c.Rate = -1 },
		"--warmup":               func(c *Config) { c.Warmup = -1 },
		"--duration":             func(c *Config) { c.Duration = 0 },
	} {
		c := DefaultConfig()
		spoil(&c)
		_, runErr := Run(t.Context(), nil, c, nil)
		for _, err := range []error{runErr, Load(t.Context(), nil, c, nil)} {
			if kv.CodeOf(err) != kv.Invalid || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	}
}
