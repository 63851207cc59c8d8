package integration

import (
	"time"

	"github.com/rangekv/rangekv/internal/bench"
)

// lightRate is operations a second that no range counts as busy.
const lightRate = 200

// traffic runs a ledger's workload in the background, a second at a time.
type traffic struct {
	*load
	// seconds may be read once the traffic has stopped.
	seconds []bench.Result
}

// startTraffic runs at a fixed rate or, with zero, as fast as it can.
func (l *ledger) startTraffic(rate int) *traffic {
	config := l.config
	config.Rate, config.Warmup, config.Duration = rate, 0, time.Second
	tr := new(traffic)
	tr.load = l.f.startLoad(1, 0, func(int) error {
		config.Seed = l.clock.Add(1)
		result, err := bench.Run(l.f.ctx, l, config, nil)
		if err != nil {
			return err
		}
		tr.seconds = append(tr.seconds, result)
		return result.Err()
	})
	return tr
}

// during runs traffic from before a change until after it, and returns each second's result.
func (l *ledger) during(rate int, change func()) []bench.Result {
	l.f.t.Helper()
	before := l.clock.Load()
	tr := l.startTraffic(rate)
	l.f.await("the first puts", func() bool { return l.clock.Load() > before+2 || tr.failed.Err() != nil })
	change()
	tr.stop()
	return tr.seconds
}
