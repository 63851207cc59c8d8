//go:build acceptance

package rebalance

import (
	"runtime"
	"syscall"
	"testing"
	"time"
)

// cpuTime is the whole process's, so it counts the collector too, but not other programs.
func cpuTime(t *testing.T) time.Duration {
	t.Helper()
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		t.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func TestAcceptanceAPassOverAMillionRangesTakesUnderASecond(t *testing.T) {
	var slowest time.Duration
	timed := func(view View) *Plan {
		// More copies at once than a real node makes: fewer passes, each with more to do.
		view.Copies = 24
		began := cpuTime(t)
		plan := Next(view)
		slowest = max(slowest, cpuTime(t)-began)
		return plan
	}
	tribulations(t, 1000, 1_000_000, timed, func(what string, o outcome) {
		t.Logf("%s: %d passes, %d steps, and the slowest pass took %v", what, o.passes, o.steps, slowest.Round(time.Millisecond))
		if slowest >= time.Second {
			t.Error("a pass is to take under a second")
		}
		slowest = 0
		runtime.GC()
	})
}
