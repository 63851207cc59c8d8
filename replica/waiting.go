package replica

import (
	"time"

	"github.com/rangekv/rangekv/kv"
)

// waitingCalls are put by, in order, and count towards the node's queued bytes.
type waitingCalls struct {
	calls []*kv.Call
	// since is when the first came.
	since time.Duration
}

func (w *waitingCalls) add(env *Env, call *kv.Call) {
	if len(w.calls) == 0 {
		w.since = env.Now
	}
	w.calls = append(w.calls, call)
	env.QueuedBytes += call.Size()
}

func (w *waitingCalls) take(env *Env) []*kv.Call {
	calls := w.calls
	w.calls = nil
	for _, call := range calls {
		env.QueuedBytes -= call.Size()
	}
	return calls
}
