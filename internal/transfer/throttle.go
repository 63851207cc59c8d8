package transfer

import (
	"cmp"
	"time"
)

const (
	// Rates are bytes a second. Repair must end some time, so there is a floor.
	minRate   = 4 << 20
	firstRate = 8 << 20
	maxRate   = 1 << 30

	// The rate is adjusted once in each period, by how requests fared in it.
	period = 200 * time.Millisecond
	// strained is how many times its resting value latency may be.
	strained = 1.2
	// fewestRequests are needed to tell anything, and fewer are not worth sparing.
	fewestRequests = 8

	// burst is how much unused allowance is kept, and chunkTime how much a chunk takes.
	burst     = 40 * time.Millisecond
	chunkTime = 5 * time.Millisecond
)

// Throttle paces a node's copies, in and out. It learns how long requests take
// when nothing is being copied, and copies as fast as keeps them near that.
type Throttle struct {
	rate, allowance float64
	tickedAt        time.Duration

	// Since periodAt: the bytes copied, and the requests observed.
	periodAt time.Duration
	copied   float64
	latency  time.Duration
	requests int
	// others is the highest pace that Notice was given.
	others Pace
	pace   Pace
	// resting is the mean latency with no copies, in seconds, or zero.
	resting float64
}

// Pace is how a node's copies are going.
type Pace uint8

// The paces.
const (
	Resting Pace = iota
	Copying
	// Straining means that its requests are slower for it.
	Straining
)

// Pace returns how the last period went, for other nodes to Notice.
func (t *Throttle) Pace() Pace { return t.pace }

// Notice takes another node's pace. While any copies, latency here is not at
// rest either. And a node that has no requests yet must spare its sender's.
func (t *Throttle) Notice(pace Pace, partner bool) {
	if !partner {
		pace = min(pace, Copying)
	}
	t.others = max(t.others, pace)
}

// NewThrottle returns a throttle that has seen no request.
func NewThrottle(now time.Duration) Throttle {
	return Throttle{rate: firstRate, tickedAt: now, periodAt: now}
}

// Rate returns the bytes a second allowed now.
func (t *Throttle) Rate() float64 { return t.rate }

// ChunkBytes returns the size to aim a chunk at. Slower copies use smaller ones,
// so that none holds a core for long when requests are being spared.
func (t *Throttle) ChunkBytes() int { return int(min(max(t.rate*chunkTime.Seconds(), 32<<10), 4<<20)) }

// Open reports whether another chunk may go now.
func (t *Throttle) Open() bool { return t.allowance >= 0 }

// Spend counts bytes sent or received.
func (t *Throttle) Spend(bytes int) {
	t.allowance -= float64(bytes)
	t.copied += float64(bytes)
}

// Tick takes the total latency of the requests observed since the last one.
func (t *Throttle) Tick(now, latency time.Duration, requests int) {
	t.allowance = min(t.allowance+t.rate*(now-t.tickedAt).Seconds(), t.rate*burst.Seconds())
	t.tickedAt, t.latency, t.requests = now, t.latency+latency, t.requests+requests
	if now-t.periodAt >= period {
		t.adjust(t.copied / (now - t.periodAt).Seconds())
		t.periodAt, t.copied, t.latency, t.requests, t.others = now, 0, 0, 0, Resting
	}
}

func (t *Throttle) adjust(used float64) {
	timed, growth := t.requests >= fewestRequests, 2.0
	mean := t.latency.Seconds() / float64(max(t.requests, 1))
	if timed {
		t.resting, growth = cmp.Or(t.resting, mean), 1.15
	}
	slow := timed && mean > strained*t.resting
	if t.pace = Copying; slow {
		t.pace = Straining
	}
	switch {
	case used == 0:
		if t.pace = Resting; timed && t.others == Resting {
			t.resting += (mean - t.resting) / 4
			t.rate = min(t.rate, firstRate) // the next copy starts gently
		}
	case slow && t.rate == minRate:
		// If requests are slow even now, the load itself has changed.
		t.resting += (mean - t.resting) / 32
	case slow || t.others == Straining:
		t.rate = max(0.6*min(t.rate, 2*used), minRate)
	case used > t.rate/2:
		// The rate grows only while it is what holds copies back.
		t.rate = min(growth*t.rate, maxRate)
	}
}
