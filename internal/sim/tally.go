package sim

import (
	"time"

	"github.com/rangekv/rangekv/internal/access"
	"github.com/rangekv/rangekv/kv"
)

const (
	counters     = 2
	counterPause = 150 * time.Millisecond
	tallyKey     = "g000~tally"
)

// tally is clients who increment one counter, while it and the bank's accounts gain
// and lose stripes. It fails the test if a value is not one that the increments allow.
type tally struct {
	team
	// begun counts the increments that may have applied, and floor is a value that the counter has reached.
	begun, floor int64
	results      map[int64]bool
}

func openTally(t team) *tally {
	y := &tally{team: t, results: map[int64]bool{}}
	y.start(counters, counterPause, y.act)
	return y
}

func (y *tally) act(c access.Caller) {
	roll, floor := y.cluster.Rand.IntN(10), y.floor
	point := access.Point{Keyspace: y.keyspace, Op: kv.OpIncr, Key: tallyKey, Delta: 1}
	switch {
	case roll < 2:
		key := []string{tallyKey, y.anyKey(accountMark)}[roll]
		y.succeeded("counter striped", c.Stripe(y.keyspace, key, 1+y.cluster.Rand.IntN(4)))
	case roll < 4:
		point.Request = kv.Request{Op: kv.OpGet, Key: tallyKey}
		if reply := c.Point(&point); y.succeeded("counter read", reply.Err(), kv.NotFound) {
			y.saw(balance(kv.Row{Value: reply.Value}), floor)
		}
	default:
		if y.begun++; roll < 6 {
			point.Flags = kv.KeysOnly
		}
		switch reply := c.Point(&point); {
		case !y.succeeded("counter incremented", reply.Err()):
		case point.Flags != 0:
			y.floor = max(y.floor, floor+1)
		case y.results[reply.Number]:
			y.cluster.Failf("two increments returned %d", reply.Number)
		default:
			y.results[reply.Number] = true
			y.saw(reply.Number, floor+1)
		}
	}
}

func (y *tally) saw(value, least int64) {
	if y.floor = max(y.floor, value); value < least || value > y.begun {
		y.cluster.Failf("the counter is %d, and must be from %d to %d", value, least, y.begun)
	}
}
