package access

import (
	"slices"
	"time"

	"github.com/rangekv/rangekv/internal/txn"
	"github.com/rangekv/rangekv/kv"
)

const (
	// guardAfter is the number of conflicts after which a transaction locks what
	// it last used before it runs again, so that it cannot be starved.
	guardAfter = 2
	// A guard is renewed well within the time after which it counts as abandoned,
	// but for only a minute, so that a caller that hangs does not hold others for ever.
	renewEvery = 400 * time.Millisecond
	renewals   = 150
)

func (c Caller) txnEnv() txn.Env { return txn.Env{RangeEnd: c.RangeEnd, NewID: c.NewID} }

// contend runs an attempt, which returns the steps that it used, for as long as others get in its way.
func (c Caller) contend(attempt func(holder kv.TxnID) ([]kv.Step, error)) error {
	var used []kv.Step
	for conflicts := 0; ; conflicts++ {
		var err error
		if conflicts < guardAfter || c.delegates() {
			used, err = attempt(kv.TxnID{})
		} else {
			used, err = c.guarded(used, attempt)
		}
		if code := kv.CodeOf(err); code == kv.Guarded {
			conflicts = guardAfter
		} else if code != kv.Conflict && code != kv.Uncovered {
			return err
		}
	}
}

func (c Caller) guarded(steps []kv.Step, attempt func(holder kv.TxnID) ([]kv.Step, error)) ([]kv.Step, error) {
	guard, holder := txn.NewGuard(c.txnEnv(), steps)
	c.Perform(guard)
	if cleanup := guard.Cleanup(); cleanup != nil {
		defer c.Later(cleanup)
	}
	if guard.Err != nil {
		return nil, guard.Err
	}
	defer c.Repeat(renewEvery, renewals, guard.Renewal)()
	return attempt(holder)
}

// commit makes one attempt at a transaction, just as it is.
func (c Caller) commit(t kv.Txn) (*txn.Commit, error) {
	commit := txn.NewCommit(c.txnEnv(), t)
	c.performVouching(commit, t.Steps)
	if cleanup := commit.Cleanup(); cleanup != nil {
		c.Later(cleanup)
	}
	return commit, commit.Err
}

// Write commits a transaction, whose conditions come first, with all that its keys' indexes and stripes need.
func (c Caller) Write(t kv.Txn) (revision kv.Revision, err error) {
	if err := c.admit(t.Steps); err != nil {
		return 0, err
	}
	w := c.newWriter()
	defer w.release()
	err = c.contend(func(holder kv.TxnID) (used []kv.Step, err error) {
		t.Holder = holder
		revision, used, err = w.attempt(t)
		return used, err
	})
	if err == nil && revision == 0 {
		return c.Now() // it concerns no key
	}
	return revision, err
}

// admit refuses steps that are malformed, too large, or over a keyspace's fan-out budget.
func (c Caller) admit(steps []kv.Step) error {
	if err := (&kv.Txn{Steps: steps}).Check(); err != nil {
		return err
	}
	touched := map[*kv.Keyspace]map[int]bool{}
	for i := range steps {
		step := &steps[i]
		if kv.KeyspaceOf(step.Key).Class() != kv.Hashed {
			continue
		}
		keyspace := c.keyspaceOf(step.Key)
		if keyspace == nil || keyspace.MaxFanout == 0 {
			continue
		}
		if touched[keyspace] == nil {
			touched[keyspace] = map[int]bool{}
		}
		touched[keyspace][kv.PartitionOf(step.Key)] = true
		_, err := c.fanout(keyspace, step.Region())
		if partitions := len(touched[keyspace]); err == nil && partitions > keyspace.MaxFanout {
			err = keyspace.CheckFanout(min(partitions, c.Catalog().Fanout(keyspace, keyspace.Region("", ""))), false)
		}
		if err != nil {
			return kv.Blame(steps, i, err)
		}
	}
	return nil
}

// writer makes the attempts at one transaction.
type writer struct {
	delegate
	// wary is set once a range has said that something was left out, which may be stripes.
	wary bool
}

func (c Caller) newWriter() writer { return writer{Caller: c} }

// attempt returns, besides the outcome, the steps to guard if there is to be another.
func (w *writer) attempt(t kv.Txn) (kv.Revision, []kv.Step, error) {
	if w.delegates() {
		revision, err := w.askToCommit(t)
		return revision, nil, err
	}
	given, used := t.Steps, w.Catalog()
	plan, err := w.cover(given, w.wary)
	switch {
	case err == nil && plan.refusal != nil:
		revision, err := w.refuse(t, plan.refusal)
		return revision, given, err
	case err == nil:
		var commit *txn.Commit
		t.Steps = plan.steps
		if commit, err = w.commit(t); err == nil {
			return commit.Revision, nil, nil
		}
		if code := kv.CodeOf(err); commit.Crossed() && commit.Failed > 0 && code != kv.Conflict && code != kv.Guarded && code != kv.Uncovered {
			err = w.firstFailure(given, err)
		}
	}
	if kv.CodeOf(err) == kv.Uncovered {
		if _, failure := w.Refresh(); failure != nil {
			return 0, nil, failure
		}
		w.wary = true
	} else if len(plan.steps) > len(given) && w.outdated(used, &err) {
		err = kv.Errorf(kv.Uncovered, "an index has been dropped")
	}
	return 0, slices.Concat(given, plan.read), err
}

// firstFailure returns the error that a transaction would have had within one range,
// where an earlier step is always evaluated first. It has failed in one of several.
func (c Caller) firstFailure(steps []kv.Step, failure error) error {
	switch _, err := c.evaluate(steps, 0, 0); kv.CodeOf(err) {
	case kv.ConditionFailed, kv.NotCounter, kv.Overflow:
		return err
	default:
		return failure
	}
}

// refuse returns why a transaction cannot commit: a reason that cover found, or a
// step that fails. That may be only because an earlier repeat of it has committed.
func (c Caller) refuse(t kv.Txn, refusal error) (kv.Revision, error) {
	if t.Once.Client != 0 {
		if revision, err := txn.Recall(t, c.Do); revision != 0 || err != nil {
			return revision, err
		}
	}
	// The reason was found after the transaction's reads, and so holds only if they still do.
	if reads := slices.DeleteFunc(slices.Clone(t.Steps), func(s kv.Step) bool { return s.Op != kv.OpUnchanged }); len(reads) > 0 {
		if _, err := c.commit(kv.Txn{Steps: reads, Holder: t.Holder}); err != nil {
			return 0, err
		}
	}
	return 0, c.firstFailure(t.Steps, refusal)
}
