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

func scaled[T int | time.Duration](size T) T { return size / T(*shrink) }

func within(t *testing.T, what string, took, limit time.Duration) {
	t.Helper()
	t.Logf("%s: %d ms (at most %v)", what, took.Milliseconds(), limit)
	if took > limit {
		t.Errorf("that is over the limit of %v", limit)
	}
}

func atMost(t *testing.T, what string, got, limit float64) {
	t.Helper()
	t.Logf("%s: %.4g (at most %.4g)", what, got, limit)
	if !(got <= limit) {
		t.Errorf("that is over the limit of %.4g", limit)
	}
}

// keepsUp wants a rate to be at least a share of another.
func keepsUp(t *testing.T, what string, rate, base, share float64) {
	t.Helper()
	t.Logf("%s: %.0f against %.0f a second, or %.2f times (at least %.2f)", what, rate, base, rate/base, share)
	if base == 0 || rate < share*base {
		t.Errorf("that is under the target of %.2f times", share)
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
