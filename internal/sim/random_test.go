package sim

import (
	"flag"
	"fmt"
	"testing"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of TestRandomRuns")
	seeds     = flag.Uint64("seeds", 24, "how many seeds TestRandomRuns runs")
)

func TestRandomRuns(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			passed := false
			defer func() {
				if !passed {
					fmt.Printf("replay with: go test ./internal/sim -run TestRandomRuns -seed %d -seeds 1\n", seed)
				}
			}()
			outcome := RandomRun(t, seed)
			if t.Logf("%+v", outcome); outcome.Known < 100 {
				t.Fatalf("only %d operations were answered", outcome.Known)
			}
			passed = true
		})
	}
}

func TestTheSameSeedGivesTheSameRun(t *testing.T) {
	t.Parallel()
	traces := map[uint64]bool{}
	for seed := range uint64(3) {
		first, second := RandomRun(t, seed), RandomRun(t, seed)
		if first.Trace != second.Trace {
			t.Errorf("seed %d gave two runs: %+v and %+v", seed, first, second)
		}
		traces[first.Trace] = true
	}
	if len(traces) != 3 {
		t.Errorf("three seeds gave %d different runs", len(traces))
	}
}
