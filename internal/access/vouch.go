package access

import (
	"sync/atomic"
	"time"

	"github.com/rangekv/rangekv/internal/route"
	"github.com/rangekv/rangekv/internal/txn"
	"github.com/rangekv/rangekv/kv"
)

// slowestByte is how long each byte of a transaction may take to reach its replicas.
const slowestByte = 2 * time.Microsecond

// vouching is a commit that may take longer than it does for a lock to count as abandoned.
type vouching struct {
	*txn.Commit
	latest atomic.Pointer[txn.Voucher]
}

func (v *vouching) Next() []kv.Request {
	round := v.Commit.Next()
	v.latest.Store(new(v.Voucher()))
	return round
}

// performVouching drives a commit, and keeps its locks alive for as long as its size
// can explain. After that it is waiting for something, which may be waiting for it.
func (c Caller) performVouching(commit *txn.Commit, steps []kv.Step) {
	times := int(time.Duration(encodedBytes(steps)) * slowestByte / renewEvery)
	if times == 0 {
		c.Perform(commit)
		return
	}
	v := &vouching{Commit: commit}
	v.latest.Store(new(txn.Voucher))
	defer c.Repeat(renewEvery, times, func() route.Procedure { return new(*v.latest.Load()) })()
	c.Perform(v)
}
