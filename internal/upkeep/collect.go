package upkeep

import (
	"time"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rangestore"
	"github.com/rangekv/rangekv/replica/eval"
)

const (
	// RetryLife is how long a range remembers a write's result, at the least.
	RetryLife = kv.Revision(10 * time.Minute)
	// retrySlack lets records gather, so that an idle range wakes for them seldom.
	retrySlack = kv.Revision(time.Minute)
)

// Mark is the system range's word on what may be collected. Its two parts
// were true at one instant, so a Mark that is stale is still safe.
type Mark struct {
	// Now is a revision that the oracle issued.
	Now kv.Revision
	// Pinned is the oldest revision that a reader had pinned then, or Now.
	Pinned kv.Revision
}

// Collection returns the command that a range is due, if any.
func Collection(state *eval.State, mark Mark, history time.Duration) (eval.Command, bool) {
	c := eval.Command{
		Kind:       eval.Collect,
		Horizon:    min(before(mark.Now, kv.Revision(history)), mark.Pinned),
		RetryFloor: before(mark.Now, RetryLife),
	}
	oldVersions := state.History.Oldest != 0 && state.History.Oldest < rangestore.BucketOf(c.Horizon)
	oldRetries := state.Retries.Oldest != 0 && state.Retries.Oldest < before(c.RetryFloor, retrySlack)
	return c, (oldVersions || oldRetries) && state.Collectable()
}

func before(r, age kv.Revision) kv.Revision { return r - min(r, age) }
