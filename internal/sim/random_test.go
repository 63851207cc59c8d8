package sim

import (
	"flag"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of TestRandomRuns")
	seeds     = flag.Uint64("seeds", 66, "how many seeds TestRandomRuns runs")
	soakFor   = flag.Duration("for", 0, "if set, TestRandomRuns starts no seed after this long")
)

// totals sums up the runs that passed.
type totals struct {
	sync.Mutex
	seeds, known, unknown int
	simulated             time.Duration
	events, interrupted   map[string]int
}

func (s *totals) add(o Outcome) {
	s.Lock()
	defer s.Unlock()
	s.seeds, s.known, s.unknown, s.simulated = s.seeds+1, s.known+o.Known, s.unknown+o.Unknown, s.simulated+o.Simulated
	for name, n := range o.Events {
		s.events[name] += n
	}
	for phase, n := range o.Interrupted {
		s.interrupted[phase] += n
	}
}

func TestRandomRuns(t *testing.T) {
	sum := totals{events: map[string]int{}, interrupted: map[string]int{}}
	var started atomic.Uint64
	var workers sync.WaitGroup
	began := time.Now()
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for n := started.Add(1); n <= *seeds && (*soakFor == 0 || time.Since(began) < *soakFor); n = started.Add(1) {
				runSeed(t, *firstSeed+n-1, &sum)
			}
		})
	}
	workers.Wait()
	t.Logf("%d seeds from %d passed: %.1f simulated hours, %d operations answered, %d writes left in doubt",
		sum.seeds, *firstSeed, sum.simulated.Hours(), sum.known, sum.unknown)
	for _, name := range slices.Sorted(maps.Keys(sum.events)) {
		t.Logf("%s: %d", name, sum.events[name])
	}
	for _, phase := range Phases {
		t.Logf("interrupted in %s: %d", phase, sum.interrupted[phase])
	}
	if sum.known < 50*sum.seeds && sum.seeds > 10 {
		t.Errorf("only %d operations were answered", sum.known)
	}
	if all, across := sum.events[checkedTransactions], sum.events[checkedAcrossRanges]; (all < 10*sum.seeds || across < 2*sum.seeds) && sum.seeds > 10 {
		t.Errorf("the histories have only %d transactions, and %d commits across ranges", all, across)
	}
}

func runSeed(t *testing.T, seed uint64, sum *totals) {
	t.Run(fmt.Sprint(seed), func(t *testing.T) {
		passed := false
		defer func() {
			// This prints on a panic too, when the test's own log would be lost.
			if !passed {
				fmt.Printf("replay with: go test ./internal/sim -run TestRandomRuns -seed %d -seeds 1\n", seed)
			}
		}()
		sum.add(RandomRun(t, seed))
		passed = true
	})
}

func TestTheSameSeedGivesTheSameRun(t *testing.T) {
	t.Parallel()
	traces := map[uint64]bool{}
	for seed := range uint64(len(shapes)) {
		first, second := RandomRun(t, seed), RandomRun(t, seed)
		if first.Trace != second.Trace {
			t.Errorf("seed %d gave two runs: %+v and %+v", seed, first, second)
		}
		traces[first.Trace] = true
	}
	if len(traces) != len(shapes) {
		t.Errorf("%d seeds gave %d different runs", len(shapes), len(traces))
	}
}
