//go:build acceptance

package integration

import (
	"slices"
	"testing"
	"time"

	"github.com/rangekv/rangekv/internal/admin"
)

const (
	spreadNodes = 5
	// Load is watched for watchSpan, and ranges must be still for the last stillSpan of it.
	// Once load is spread, bytes even out at the throttle's pace. Ranges must be still after that.
	watchSpan, stillSpan = 80 * time.Second, 30 * time.Second
	mostRangesPerNode    = 8
)

// second is what a second of load looked like from outside.
type second struct {
	// at is its end, from the start of the load.
	at time.Duration
	// busiest is the largest part of the requests that one node got.
	busiest, requests float64
	changed           bool
}

// fillOneRange returns five nodes whose data is in one range that has gone cold.
func fillOneRange(t *testing.T) (*fixture, *ledger) {
	t.Helper()
	f := startClusterOf(t, spreadNodes, "rebalance.paused=true")
	l := f.fill(scaled(100_000), 256)
	f.await("the range to cool", func() bool {
		return !slices.ContainsFunc(f.survey().Ranges[1:], func(r admin.Range) bool { return r.Load.Total() > lightRate })
	})
	f.configure("rebalance.paused=false")
	if ranges := f.userRanges(); ranges != 1 {
		t.Fatalf("the data is in %d ranges", ranges)
	}
	return f, l
}

// watch runs full load, and calls each after every second of it.
func (l *ledger) watch(each func(second)) (seconds []second) {
	f := l.f
	f.t.Helper()
	requests := func() (counts []float64) {
		for _, node := range f.Nodes {
			counts = append(counts, f.metric("rangekv_requests_total", node))
		}
		return counts
	}
	started, before, layout := time.Now(), requests(), f.layout()
	l.during(0, func() {
		for time.Since(started) < watchSpan {
			time.Sleep(time.Second)
			now, nowLayout := requests(), f.layout()
			s := second{at: time.Since(started), changed: nowLayout != layout}
			for i := range now {
				s.busiest, s.requests = max(s.busiest, now[i]-before[i]), s.requests+now[i]-before[i]
			}
			s.busiest /= s.requests
			seconds, before, layout = append(seconds, s), now, nowLayout
			each(s)
		}
	})
	return seconds
}

// wantStillAtTheEnd returns the busiest node's mean share while ranges had to be still.
func (f *fixture) wantStillAtTheEnd(seconds []second) (share float64) {
	f.t.Helper()
	var lastChange time.Duration
	var still float64
	for _, s := range seconds {
		if s.changed {
			lastChange = s.at
		}
		if s.at > watchSpan-stillSpan {
			share, still = share+s.busiest, still+1
		}
	}
	within(f.t, "the last change of a range", lastChange, watchSpan-stillSpan)
	atMost(f.t, "ranges", float64(f.userRanges()), mostRangesPerNode*spreadNodes)
	first, last := seconds[0], seconds[len(seconds)-1]
	f.t.Logf("the busiest node had %.0f%% of the requests before, and %.0f%% after; %.0f requests in the first second, and %.0f in the last",
		100*first.busiest, 100*share/still, first.requests, last.requests)
	if f.t.Failed() {
		f.logEvents()
	}
	return share / still
}

func TestAcceptanceLoadOnOneRangeSpreads(t *testing.T) {
	const limit = 1.5
	f, l := fillOneRange(t)
	var lastUneven time.Duration
	var course []int
	seconds := l.watch(func(s second) {
		course = append(course, int(100*s.busiest))
		if s.busiest*spreadNodes > limit {
			lastUneven = s.at
		}
	})
	t.Logf("the busiest node's percentage, second by second: %v", course)
	within(t, "until the busiest node stays within 1.5 times the mean", lastUneven, 15*time.Second)
	atMost(t, "the busiest node over the mean, at the end", f.wantStillAtTheEnd(seconds)*spreadNodes, limit)
	l.audit()
}

func TestAcceptanceAHotKeyIsNamedAndSplittingEnds(t *testing.T) {
	f, l := fillOneRange(t)
	// The key is also the first of the Zipfian rest, which brings it to 40%.
	l.config.Workload, l.config.Hot.Share = "hot", 0.35
	named := map[string]time.Duration{}
	var top admin.Heat
	seconds := l.watch(func(s second) {
		heats, err := f.admin.Hot(f.ctx, "")
		must(t, err)
		if len(heats) == 0 {
			return
		}
		if top = heats[0]; named[top.Key] == 0 {
			named[top.Key] = s.at
		}
	})
	key, share := l.hottest()
	t.Logf("%s took %.0f%% of the operations; at the end, hot gave %s %.0f%%", key, 100*share, top.Key, 100*top.Share)
	if top.Key != key {
		t.Fatal("that is the wrong key")
	}
	within(t, "until hot named it", named[key], 10*time.Second)
	if after := f.wantStillAtTheEnd(seconds); after >= seconds[0].busiest {
		t.Error("the busiest node got no relief")
	}
	l.audit()
}

// hottest returns the key with the most operations, and its part of them all.
func (l *ledger) hottest() (key string, share float64) {
	var most, total int
	for _, k := range l.keys {
		uses := l.account(k).uses
		if total += uses; uses > most {
			key, most = k, uses
		}
	}
	return key, float64(most) / float64(total)
}
