package bench

import "time"

const progressEvery = time.Second

// Phase is a stage of a benchmark.
type Phase string

// The phases, in order.
const (
	Loading   Phase = "loading"
	WarmingUp Phase = "warming up"
	Measuring Phase = "measuring"
)

// Progress is the state of a load or a run.
type Progress struct {
	Phase Phase
	// Fraction is how much of the load or the run is over, from 0 to 1.
	Fraction float64
	// PerSecond is the rate of successful operations since the last report.
	PerSecond float64
	Errors    int64
}

// watch reports progress, if report is not nil, until stop is called. The
// sample gives all of it but the rate, and the operations that have succeeded.
func watch(report func(Progress), sample func() (Progress, int64)) (stop func()) {
	if report == nil {
		return func() {}
	}
	stopped := make(chan struct{})
	go func() {
		ticker := time.NewTicker(progressEvery)
		defer ticker.Stop()
		for before, then := int64(0), time.Now(); ; {
			select {
			case <-stopped:
				return
			case <-ticker.C:
			}
			now := time.Now()
			progress, succeeded := sample()
			progress.PerSecond = float64(succeeded-before) / now.Sub(then).Seconds()
			report(progress)
			before, then = succeeded, now
		}
	}()
	return func() { stopped <- struct{}{} }
}
