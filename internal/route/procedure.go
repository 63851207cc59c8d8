package route

import "github.com/rangekv/rangekv/kv"

// Procedure is work that takes rounds of requests. Its driver sends a round's
// requests together, and passes their replies, in the same order, to Accept.
// A request that the driver gives up on has a reply that says so.
type Procedure interface {
	// Next returns the next round, which is empty once the work is over.
	Next() []kv.Request
	Accept([]kv.Reply)
}

// Hasty reports whether a round is over at its first reply. The others are then zero.
func Hasty(round []kv.Request) bool { return round[0].Op == kv.OpAwait }

// Run drives a procedure by callbacks, all on one goroutine.
func Run(p Procedure, send func(kv.Request, func(kv.Reply)), done func()) {
	round := p.Next()
	if len(round) == 0 {
		done()
		return
	}
	replies, left := make([]kv.Reply, len(round)), len(round)
	if Hasty(round) {
		left = 1
	}
	for i, request := range round {
		send(request, func(reply kv.Reply) {
			if left--; left >= 0 {
				replies[i] = reply
			}
			if left == 0 {
				p.Accept(replies)
				Run(p, send, done)
			}
		})
	}
}

// Boundaries returns the end of the range that is thought to hold a key, or "" if none is known.
type Boundaries func(key string) (end string)

// RangeEnd is the router's Boundaries.
func (r *Router) RangeEnd(key string) string {
	if route := r.cache.find(kv.Point{Key: key}); route != nil {
		return route.Span.End
	}
	return ""
}

// Cut divides a span at the boundaries that are known. The last part may cross others.
func (b Boundaries) Cut(span kv.Span) (parts []kv.Span) {
	for !span.Empty() {
		end := b(span.Start)
		if end == "" || end >= span.End {
			return append(parts, span)
		}
		parts, span.Start = append(parts, kv.Span{Start: span.Start, End: end}), end
	}
	return parts
}
