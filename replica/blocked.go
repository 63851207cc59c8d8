package replica

import (
	"time"

	"github.com/rangekv/rangekv/kv"
)

// blockFor bounds how long calls wait while no lock is settled. They are then
// refused, and their routers try again. It is less than the shortest history.
const blockFor = 500 * time.Millisecond

// blockedCalls have met a transaction's lock. All are tried again, in order, whenever one is settled.
type blockedCalls struct {
	calls []*kv.Call
	since time.Duration
	// unlocks counts the applies that settled any.
	unlocks uint64
}

// Block takes a read that met a lock, unless one has been settled since it was let go.
func (r *Replica) Block(read Read) {
	switch {
	case r.leader == nil:
		r.env.Redirects = append(r.env.Redirects, read.Call)
	case read.unlocks != r.leader.blocked.unlocks+1:
		r.env.Released = append(r.env.Released, read.Call)
	default:
		r.block(read.Call)
	}
}

func (r *Replica) block(call *kv.Call) {
	b := &r.leader.blocked
	if len(b.calls) == 0 {
		b.since = r.env.Now
	}
	b.calls = append(b.calls, call)
	r.env.QueuedBytes += call.Size()
}

// Blocked reports whether any call waits for a lock.
func (r *Replica) Blocked() bool { return r.leader != nil && len(r.leader.blocked.calls) > 0 }

func (b *blockedCalls) take(env *Env) []*kv.Call {
	calls := b.calls
	b.calls = nil
	for _, call := range calls {
		env.QueuedBytes -= call.Size()
	}
	return calls
}

func (b *blockedCalls) unlock(env *Env) {
	b.unlocks++
	env.Released = append(env.Released, b.take(env)...)
}

func (b *blockedCalls) expire(env *Env) {
	if env.Now-b.since >= blockFor {
		for _, call := range b.take(env) {
			call.Fail(kv.Errorf(kv.Locked, "a transaction holds the key"))
		}
	}
}
