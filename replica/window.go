package replica

import "time"

const (
	// maxWindow bounds the batches in flight.
	maxWindow = 8
	// A batch with this many writes is worth its messages and syncs, so it may be the second in flight.
	worthwhileWrites = 64
	// batchSpacing is how often a range whose batches wait for the network or the disk starts another.
	batchSpacing = time.Millisecond
	// quickestLife is the least time for which the quickest batch is remembered.
	quickestLife = time.Second
)

// window says how many batches a leader may have in flight. The rest wait and
// grow: that, and no timer, is what makes batches large under load.
//
// More in flight help only while batches wait for the network or the disk. When
// they wait for the processor, more would only add work. The quickest of recent
// batches tells the two apart.
type window struct {
	// quickest has this period's and the last one's, or zero.
	quickest [2]time.Duration
	since    time.Duration
}

func (w *window) finished(now, took time.Duration) {
	if now-w.since >= quickestLife {
		*w = window{quickest: [2]time.Duration{took, w.quickest[0]}, since: now}
	}
	if w.quickest[0] == 0 || took < w.quickest[0] {
		w.quickest[0] = took
	}
}

func (w *window) admits(b *batch, inFlight int) bool {
	size := int(min(w.quickest[0], w.quickest[1]) / batchSpacing)
	switch {
	case b.full():
		size = maxWindow
	case len(b.writes) >= worthwhileWrites:
		size = max(size, 2)
	}
	return inFlight < min(max(size, 1), maxWindow)
}
