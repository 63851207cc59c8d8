package console

import (
	"iter"
	"time"

	"github.com/rangekv/rangekv/kv"
)

const (
	columnWidth = kv.Revision(2 * time.Second)
	// A timeline grows with the history, from shortestTimeline.
	shortestTimeline = kv.Revision(time.Minute)
	// beatsDue is how long after a moment every node has ended the beat that has it.
	beatsDue = kv.Revision(1200 * time.Millisecond)
)

// timeline is the columns that the charts share. Each is whole: no beat of it is still to come.
type timeline struct {
	start, end kv.Revision
}

func timelineOf(h history) timeline {
	end := h.now - beatsDue
	end -= end % columnWidth
	start := end - shortestTimeline
	for beat := range h.all() {
		start = min(start, beat.End-beat.End%columnWidth)
	}
	return timeline{start: max(start, end-kv.Revision(kv.ActivityLife)), end: end}
}

func (t timeline) columns() int { return int((t.end - t.start) / columnWidth) }

// covered yields the columns that a beat lies in, and the part of each that it covers.
func (t timeline) covered(beat *kv.Beat) iter.Seq2[int, float64] {
	return func(yield func(int, float64) bool) {
		for at, end := max(beat.End-kv.Revision(beat.Lasted), t.start), min(beat.End, t.end); at < end; {
			next := min(at-at%columnWidth+columnWidth, end)
			if !yield(int((at-t.start)/columnWidth), float64(next-at)/float64(columnWidth)) {
				return
			}
			at = next
		}
	}
}

// millis returns a time as a page wants it.
func millis(at kv.Revision) int64 { return time.Duration(at).Milliseconds() }
