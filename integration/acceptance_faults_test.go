//go:build acceptance

package integration

import (
	"flag"
	"testing"
	"time"
)

var (
	faultSpan = flag.Duration("for", time.Minute, "how long the fault run lasts")
	faultSeed = flag.Uint64("seed", uint64(time.Now().Unix()), "the seed of the fault run's choices")
)

func TestLongFaultRun(t *testing.T) {
	runFaults(t, *faultSpan, 6*time.Second, *faultSeed)
}
