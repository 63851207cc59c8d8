package route

import (
	"time"

	"github.com/rangekv/rangekv/kv"
)

// deny finishes a call if no peer is up and one has refused the router's
// credential, or failed to prove its own, since waiting would not mend that.
func (r *Router) deny(now time.Duration, c *Call) bool {
	var denial string
	for _, p := range r.peers.list {
		if p.up() {
			return false
		} else if p.denied {
			denial = p.down
		}
	}
	if denial == "" {
		return false
	}
	// With no call left there is no tick, and a node may since have had its certificate renewed.
	for _, p := range r.peers.list {
		if now-p.pingedAt >= reviveEvery {
			r.ping(now, p)
		}
	}
	reply := c.giveUp(denial)
	if reply.Code != kv.UnknownOutcome {
		reply = kv.Failure(kv.Errorf(kv.Unauthenticated, "%s", denial))
	}
	r.finish(c, reply)
	return true
}
