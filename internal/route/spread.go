package route

import (
	"time"

	"github.com/rangekv/rangekv/kv"
)

// spreadFor is how long a reply's advice to spread is followed.
const spreadFor = time.Second

// spread has the ranges of hot keys, whose gets go to each replica in turn.
type spread struct {
	until map[kv.RangeID]time.Duration
	turn  int
}

func (s *spread) saw(now time.Duration, c *Call, reply *kv.Reply) {
	if c.Request.Op != kv.OpGet || reply.Number != kv.Spread {
		return
	}
	if s.until == nil {
		s.until = map[kv.RangeID]time.Duration{}
	}
	s.until[c.Request.Range] = now + spreadFor
}

// covers reports whether any replica will do for a call. One that has failed goes to the leader.
func (s *spread) covers(now time.Duration, c *Call, route *kv.Route) bool {
	if len(s.until) == 0 || c.Request.Op != kv.OpGet || c.Request.Revision != 0 || c.failures > 0 {
		return false
	}
	until, ok := s.until[route.ID]
	if ok && now >= until {
		delete(s.until, route.ID)
	}
	return now < until
}
