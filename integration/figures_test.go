//go:build acceptance

package integration

import (
	"flag"
	"fmt"
	"testing"
	"time"
)

const mebibyte = 1 << 20

var shrink = flag.Int("shrink", 1, "divide the sizes of the measurements by this, to try them out")

func scaled(size int) int { return size / *shrink }

func within(t *testing.T, what string, took, limit time.Duration) {
	t.Helper()
	t.Logf("%s: %d ms", what, took.Milliseconds())
	if took > limit {
		t.Errorf("that is over the limit of %v", limit)
	}
}

func atMost(t *testing.T, what string, got, limit float64) {
	t.Helper()
	t.Logf("%s: %.4g", what, got)
	if got > limit {
		t.Errorf("that is over the limit of %.4g", limit)
	}
}

func (f *fixture) userRanges() int { return len(f.survey().Ranges) - 1 }

// layout is a text that differs after any split, merge or move.
func (f *fixture) layout() (text string) {
	f.t.Helper()
	directory, err := f.admin.Directory(f.ctx)
	must(f.t, err)
	for _, route := range directory {
		text += fmt.Sprintln(route.ID, route.Epoch, route.Replicas)
	}
	return text
}

// awaitStill returns the time of the last change, once there has been none for a while.
func (f *fixture) awaitStill() time.Time {
	f.t.Helper()
	const while = 4 * time.Second
	layout, changed := f.layout(), time.Now()
	f.await("the ranges to stop changing", func() bool {
		time.Sleep(200 * time.Millisecond) // a survey is work for what is being measured
		if now := f.layout(); now != layout || !whole(f.survey()) {
			layout, changed = now, time.Now()
		}
		return time.Since(changed) > while
	})
	return changed
}

func (f *fixture) logEvents() {
	f.t.Helper()
	events, err := f.admin.Events(f.ctx)
	must(f.t, err)
	for _, e := range events[max(len(events)-40, 0):] {
		f.t.Logf("%s range %d: %s: %s", e.Time.Format("04:05.0"), e.Range, e.What, e.Reason)
	}
}
