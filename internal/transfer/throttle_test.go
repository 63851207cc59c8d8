package transfer

import (
	"math"
	"testing"
	"time"
)

// node has a throttle, and a request in each tick.
type node struct {
	Throttle
	now time.Duration
}

func steady(float64) time.Duration { return time.Millisecond }

func rested() *node {
	n := &node{Throttle: NewThrottle(0)}
	n.run(time.Second, false, steady)
	return n
}

// run returns the bytes copied a second. Latency depends on the throttle's rate.
func (n *node) run(d time.Duration, copying bool, latency func(rate float64) time.Duration) float64 {
	copied := 0
	for end := n.now + d; n.now < end; {
		for copying && n.Open() {
			copied += n.ChunkBytes()
			n.Spend(n.ChunkBytes())
		}
		n.now += 10 * time.Millisecond
		n.Tick(n.now, latency(n.Rate()), 1)
	}
	return float64(copied) / d.Seconds()
}

func TestCopiesSpeedUpWhileRequestsDoNotSuffer(t *testing.T) {
	n := rested()
	if n.Rate() != firstRate {
		t.Errorf("with nothing to copy, the rate became %.0f", n.Rate())
	}
	n.run(10*time.Second, true, steady)
	if got := n.run(time.Second, true, steady); math.Abs(got/maxRate-1) > 0.05 {
		t.Errorf("it copies %.0f bytes a second, want %d", got, maxRate)
	}
	if n.run(time.Second, false, steady); n.Rate() != firstRate {
		t.Errorf("the next copy would start at %.0f", n.Rate())
	}
}

func TestCopiesBackOffToAFloorAndRecoverIfTheLoadHasChanged(t *testing.T) {
	n, slow := rested(), func(float64) time.Duration { return 2 * time.Millisecond }
	n.run(2*time.Second, true, slow)
	if got := n.run(time.Second, true, slow); math.Abs(got/minRate-1) > 0.05 {
		t.Errorf("it copies %.0f bytes a second, want %d", got, minRate)
	}
	if n.run(20*time.Second, true, slow); n.Rate() < firstRate {
		t.Errorf("latency does not depend on the copies, and yet they stay at %.0f", n.Rate())
	}
}

func TestCopiesSettleNearTheRateThatRequestsBear(t *testing.T) {
	for _, bearable := range []float64{10 << 20, 50 << 20, 300 << 20} {
		n := rested()
		latency := func(rate float64) time.Duration {
			return time.Duration(float64(time.Millisecond) * (1 + (strained-1)*rate/bearable))
		}
		n.run(5*time.Second, true, latency)
		if got := n.run(20*time.Second, true, latency); got < bearable/2 || got > bearable {
			t.Errorf("it copies %.0f bytes a second, where requests bear %.0f", got, bearable)
		}
	}
}
