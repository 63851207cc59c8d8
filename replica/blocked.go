package replica

import (
	"slices"
	"time"

	"github.com/rangekv/rangekv/kv"
)

// blockFor bounds how long calls wait while no lock is settled. They are then
// refused, and their routers try again. It is less than the shortest history.
const blockFor = 500 * time.Millisecond

// blockedCalls have met a transaction's lock. All are tried again, in order, whenever one is settled.
type blockedCalls struct {
	waitingCalls
	// unlocks counts the applies that settled any.
	unlocks uint64
	claim   *claim
}

// claim is the place in line of a write that has met a lock. New locks on its keys
// wait behind it, or readers' locks, which overlap, could keep it out for ever.
type claim struct {
	by    claimant
	keys  kv.RangeMap[struct{}]
	until time.Duration
}

// claimant is what a write's attempts have in common.
type claimant struct {
	client kv.ClientID
	seq    uint64
	key    string
}

func claimantOf(call *kv.Call) claimant {
	return claimant{call.Origin.Client, call.Origin.Seq, call.Key}
}

// answered makes, keeps or ends the claim, given what came of a write. One write has it at a time.
func (b *blockedCalls) answered(env *Env, call *kv.Call, code kv.Code) {
	held := b.claim != nil && env.Now < b.claim.until
	switch own := held && b.claim.by == claimantOf(call); {
	case own && code == kv.Locked:
		b.claim.until = env.Now + 2*blockFor
	case own:
		b.claim = nil
		b.unlock(env)
	case !held && code == kv.Locked:
		b.claim = &claim{by: claimantOf(call), until: env.Now + 2*blockFor}
		steps := []kv.Step{{Key: call.Key}}
		if call.Txn != nil {
			steps = call.Txn.Steps
		}
		for i := range steps {
			b.claim.keys.Set(steps[i].Span(), struct{}{})
		}
	}
}

// bars reports whether an OpPrepare must let the claim go first. A guard's holder
// need not, since the claimant may be waiting for that guard.
func (c *claim) bars(now time.Duration, call *kv.Call) bool {
	if c == nil || now >= c.until || c.by == claimantOf(call) || call.Txn.Holder != call.Txn.ID {
		return false
	}
	return slices.ContainsFunc(call.Txn.Steps, func(step kv.Step) bool {
		for range c.keys.Overlapping(step.Span()) {
			return true
		}
		return false
	})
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

func (r *Replica) block(call *kv.Call) { r.leader.blocked.add(r.env, call) }

// Blocked reports whether any call waits for a lock.
func (r *Replica) Blocked() bool { return r.leader != nil && len(r.leader.blocked.calls) > 0 }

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
