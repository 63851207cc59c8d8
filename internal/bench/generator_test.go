package bench

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestWorkloadMixes(t *testing.T) {
	for name, shares := range map[string]map[string]float64{
		"a":       {"get": 0.5, "put": 0.5},
		"b":       {"get": 0.95, "put": 0.05},
		"C":       {"get": 1},
		"d":       {"get": 0.95, "insert": 0.05},
		"e":       {"scan": 0.95, "insert": 0.05},
		"f":       {"get": 0.5, "read-modify-write": 0.5},
		"puts":    {"put": 1},
		"scans":   {"scan": 1},
		"hot":     {"get": 0.5, "put": 0.5},
		"rising":  {"insert": 1},
		"reverse": {"scan": 1},
		"deletes": {"insert": 0.5, "delete": 0.5},
		"mixed":   {"get": 0.49, "put": 0.49, "large get": 0.01, "large put": 0.01},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c := testConfig(name)
				c.Callers = 8
				store := loadedStore(t, c)
				loaded := len(store.keys)
				// Uneven latencies make inserts finish out of order.
				store.serve = func(n int) (time.Duration, error) {
					return time.Duration(1+n%7*(n%5))*100*time.Microsecond + time.Duration(n), nil
				}
				result := mustRun(t, store, c)
				if len(result.Kinds) != len(shares) || result.Operations < 5000 {
					t.Fatalf("got %+v", result)
				}
				for k, share := range shares {
					expectShare(t, k, int(result.Kinds[k].Operations), int(result.Operations), share)
				}
				inserts, deletes := result.Kinds["insert"].Operations, result.Kinds["delete"].Operations
				if added := int64(len(store.keys) - loaded); added != inserts-deletes {
					t.Errorf("%d keys were added by %d inserts and %d deletes", added, inserts, deletes)
				}
			})
		})
	}
}

// requestsOf runs c, and returns the loaded keys and what the store was asked.
func requestsOf(t *testing.T, c Config) (keys []string, requests []request) {
	synctest.Test(t, func(t *testing.T) {
		store := loadedStore(t, c)
		keys = slices.Clone(store.keys)
		store.serve = always(100 * time.Microsecond)
		mustRun(t, store, c)
		requests = store.requests
	})
	return keys, requests
}

func TestOnlyReverseScansDescend(t *testing.T) {
	for name, want := range map[string]bool{"scans": false, "reverse": true} {
		_, requests := requestsOf(t, testConfig(name))
		if len(requests) == 0 || slices.ContainsFunc(requests, func(r request) bool { return r.reverse != want }) {
			t.Errorf("workload %s: not all of %d scans have reverse=%v", name, len(requests), want)
		}
	}
}

func TestAStoreMustOfferWhatTheWorkloadNeeds(t *testing.T) {
	for _, name := range []string{"reverse", "deletes"} {
		if _, err := Run(t.Context(), struct{ Store }{instantStore{}}, testConfig(name), nil); err == nil || !strings.Contains(err.Error(), "lacks") {
			t.Errorf("workload %s: got %v", name, err)
		}
	}
}

func TestPlacesOfPopularKeys(t *testing.T) {
	tenths := func(c Config) (percents [10]int) {
		keys, requests := requestsOf(t, c)
		for _, r := range requests {
			slot, _ := slices.BinarySearch(keys, r.key)
			percents[slot*10/len(keys)]++
		}
		for i := range percents {
			percents[i] = percents[i] * 100 / len(requests)
		}
		return percents
	}
	c := testConfig("c")
	if got := tenths(c); slices.Max(got[:]) > 22 || slices.Min(got[:]) < 5 {
		t.Errorf("scattered, the tenths of the keys take %v percent", got)
	}
	c.Adjacent = true
	// The first 100 of 1,000 ranks have 68.5% of the weight at exponent 0.99.
	if got := tenths(c); got[0] < 66 || got[0] > 70 {
		t.Errorf("adjacent, the tenths of the keys take %v percent", got)
	}
}

func TestHotKeyTakesItsShare(t *testing.T) {
	c := testConfig("hot")
	c.Zipf, c.Hot.Share = 0, 0.4
	_, requests := requestsOf(t, c)
	counts, most := map[string]int{}, 0
	for _, r := range requests {
		counts[r.key]++
		most = max(most, counts[r.key])
	}
	expectShare(t, "the hot key", most, len(requests), 0.4+0.6/float64(c.Keys))
}

func TestHotReadsSetTheMix(t *testing.T) {
	c := testConfig("hot")
	c.Hot.Reads = 0.8
	synctest.Test(t, func(t *testing.T) {
		store := loadedStore(t, c)
		store.serve = always(100 * time.Microsecond)
		result := mustRun(t, store, c)
		expectShare(t, "gets", int(result.Kinds["get"].Operations), int(result.Operations), 0.8)
	})
}

func TestWorkloadDFavoursTheNewestKey(t *testing.T) {
	c := testConfig("d")
	c.Zipf = 2
	_, requests := requestsOf(t, c)
	var newest string
	var gets, ofNewest int
	for _, r := range requests {
		switch {
		case r.kind == put:
			newest = r.key
		case r.kind == get && newest != "":
			gets++
			if r.key == newest {
				ofNewest++
			}
		}
	}
	expectShare(t, "the newest key", ofNewest, gets, 0.6083) // 1 / Σ 1/k², k ≤ 1,000
}

func TestWorkloadFPutsTheKeyItRead(t *testing.T) {
	_, requests := requestsOf(t, testConfig("f"))
	puts := 0
	for i, r := range requests {
		if r.kind == put {
			puts++
			if before := requests[i-1]; before != (request{kind: get, key: r.key}) {
				t.Fatalf("the put of %q follows %+v", r.key, before)
			}
		}
	}
	if puts == 0 {
		t.Error("nothing was put")
	}
}

func TestScanLengths(t *testing.T) {
	for _, test := range []struct {
		workload       string
		keys, low, top int
	}{{"scans", 1000, 50, 50}, {"scans", 7, 7, 7}, {"e", 1000, 1, 100}} {
		c := testConfig(test.workload)
		c.Keys = test.keys
		_, requests := requestsOf(t, c)
		var limits []int
		for _, r := range requests {
			if r.kind == scan {
				limits = append(limits, r.limit)
			}
		}
		if low, top := slices.Min(limits), slices.Max(limits); low != test.low || top != test.top {
			t.Errorf("%+v: scans are of %d to %d rows", test, low, top)
		}
	}
}

func TestRisingKeysKeepRisingOverRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := testConfig("rising")
		store := loadedStore(t, c)
		last := store.keys[len(store.keys)-1]
		mustRun(t, store, c)
		mustRun(t, store, c)
		for _, r := range store.requests {
			if r.kind == put {
				if r.key <= last {
					t.Fatalf("%q was put after %q", r.key, last)
				}
				last = r.key
			}
		}
		if len(store.keys) != c.Keys+2000 {
			t.Errorf("the store has %d keys", len(store.keys))
		}
	})
}

func TestEarlierDataSetsDoNotDisturbScans(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := testConfig("e")
		store := loadedStore(t, c)
		mustRun(t, store, c)
		c.ValueBytes++
		if err := Load(t.Context(), store, c, nil); err != nil {
			t.Fatal(err)
		}
		mustRun(t, store, c)
	})
}

func TestWrongAnswersAreErrors(t *testing.T) {
	lose := func(s *fakeStore) { s.keys, s.values = nil, nil }
	truncate := func(s *fakeStore) {
		for key, value := range s.values {
			s.values[key] = value[1:]
		}
	}
	for _, test := range []struct {
		workload string
		damage   func(*fakeStore)
		want     string
	}{
		{"c", lose, "no such key"},
		{"c", truncate, "has 255 bytes, not 256"},
		{"scans", lose, "gave 0 rows and 0 bytes of values, not 50 and 12800"},
		{"scans", truncate, "gave 50 rows and 12750 bytes of values, not 50 and 12800"},
	} {
		synctest.Test(t, func(t *testing.T) {
			c := testConfig(test.workload)
			store := loadedStore(t, c)
			test.damage(store)
			result, err := Run(t.Context(), store, c, nil)
			if err != nil || result.Errors != 1000 || result.Operations != 0 || !strings.Contains(result.Err().Error(), test.want) {
				t.Errorf("got %+v, %v, %v; want only errors, with %q", result, result.Err(), err, test.want)
			}
		})
	}
}

func TestFailedInsertIsNeverRead(t *testing.T) {
	in := newInserts(nil)
	for _, step := range []struct {
		n          uint64
		succeeded  bool
		wantStored uint64
	}{{1, true, 0}, {0, true, 2}, {3, true, 2}, {2, false, 2}, {4, true, 2}} {
		in.finish(step.n, step.succeeded)
		if stored := in.stored.Load(); stored != step.wantStored {
			t.Fatalf("after %+v, %d are stored", step, stored)
		}
	}
}

// instantOperation returns all that a caller does for one operation.
func instantOperation(t testing.TB, workload string) func() {
	c := DefaultConfig()
	c.Workload, c.LargeBytes = workload, c.ValueBytes
	g, err := newGenerator(instantStore{make([]byte, c.ValueBytes)}, c)
	if err != nil {
		t.Fatal(err)
	}
	ctx, random, shard := t.Context(), rand.New(rand.NewPCG(1, 2)), newRecorder(c, g.workload.mix).shard(0)
	began := time.Now()
	return func() {
		k, err := g.operate(ctx, random)
		shard.record(k, 0, c.Warmup+time.Since(began), err)
	}
}

func TestAnOperationAllocatesOnlyItsKeys(t *testing.T) {
	for _, w := range workloads {
		keys := 1.0
		if w.mix[scan] > 0 {
			keys = 2
		}
		if allocations := testing.AllocsPerRun(1000, instantOperation(t, w.name)); allocations > keys {
			t.Errorf("workload %s allocates %v times an operation", w.name, allocations)
		}
	}
}

func BenchmarkOperation(b *testing.B) {
	operate := instantOperation(b, "a")
	for b.Loop() {
		operate()
	}
}
