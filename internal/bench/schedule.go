package bench

import (
	"sync/atomic"
	"time"
)

// schedule hands out the intended starts of a run at a fixed rate. Each is
// computed from its number, so neither rounding nor a slow store shifts it.
type schedule struct {
	perSecond int64
	taken     atomic.Int64
}

// take returns the earliest start that no caller has.
func (s *schedule) take() time.Duration { return s.start(s.taken.Add(1) - 1) }

func (s *schedule) start(n int64) time.Duration {
	seconds, rest := n/s.perSecond, n%s.perSecond
	return time.Duration(seconds)*time.Second + time.Duration(rest*int64(time.Second)/s.perSecond)
}

// startsBefore counts the starts that are earlier than t.
func (s *schedule) startsBefore(t time.Duration) int64 {
	const second = int64(time.Second)
	seconds, rest := int64(t)/second, int64(t)%second
	return seconds*s.perSecond + (rest*s.perSecond+second-1)/second
}
