package access

import (
	"cmp"
	"slices"

	"github.com/rangekv/rangekv/internal/txn"
	"github.com/rangekv/rangekv/kv"
)

// Outcome is what came of a transaction.
type Outcome struct {
	// Revision is that of its writes or, if it has none, of its snapshot.
	Revision kv.Revision
	// Rows has, for each step but a condition, what a get found or an increment
	// left, under the user's key. One with no revision is of a key that is absent.
	Rows []kv.Row
}

// Batch is a one-shot transaction.
type Batch struct {
	// Keyspace is for the operations that name none.
	Keyspace   string
	Operations []kv.Operation
	// Once, unless empty, is an idempotency key.
	Once string
	// At, unless zero, is the revision to read. Only gets may then be among the operations.
	At kv.Revision
}

// Apply runs a batch. Its memory is the caller's again on return.
func (c Caller) Apply(batch Batch) (Outcome, error) {
	for {
		used := c.Catalog()
		outcome, err := c.apply(batch)
		if !c.outdated(used, &err) {
			return outcome, err
		}
	}
}

func (c Caller) apply(batch Batch) (Outcome, error) {
	t := kv.Txn{Steps: make([]kv.Step, 0, len(batch.Operations))}
	for _, conditions := range []bool{true, false} {
		for i := range batch.Operations {
			if op := &batch.Operations[i]; op.Op == kv.OpCheck == conditions {
				step, err := c.Step(batch.Keyspace, *op)
				if err == nil && batch.At != 0 && op.Op != kv.OpGet {
					err = kv.Errorf(kv.Invalid, "a transaction that reads the past takes only gets, and no write or condition")
				}
				if t.Steps = append(t.Steps, step); err != nil {
					return Outcome{}, kv.Blame(t.Steps, len(t.Steps)-1, err)
				}
			}
		}
	}
	if !slices.ContainsFunc(t.Steps, func(step kv.Step) bool { return step.Writes() }) {
		if err := c.admit(t.Steps); err != nil {
			return Outcome{}, err
		}
		return c.evaluate(t.Steps, batch.At, 0)
	}
	if batch.Once != "" {
		if err := t.MakeIdempotent(batch.Once); err != nil {
			return Outcome{}, err
		}
	}
	revision, err := c.Write(t)
	if err != nil {
		return Outcome{}, err
	}
	// Ranges need not remember values for retries, since the state just before gives them all.
	outcome, err := c.evaluate(t.Steps, revision-1, revision)
	if err != nil {
		return outcome, resultsLost(revision, err, batch.Once != "")
	}
	return outcome, nil
}

// resultsLost returns the error of a write whose results cannot be read. One with an
// idempotency key may be a repeat that has come after their history went, and is safe to send again.
func resultsLost(revision kv.Revision, cause error, idempotent bool) error {
	code := kv.UnknownOutcome // none says "it happened, but the answer is lost" better
	if idempotent && kv.CodeOf(cause) == kv.HistoryGone {
		code = kv.HistoryGone
	}
	return kv.Errorf(code, "the write committed at revision %d, but its results could not be read: %v", revision, cause)
}

// Step turns an operation into a step. Even with an error, the step serves kv.Blame.
func (c Caller) Step(name string, op kv.Operation) (kv.Step, error) {
	keyspace, err := c.Keyspace(cmp.Or(op.Keyspace, name))
	if op.Fault = cmp.Or(op.Fault, err); err != nil {
		keyspace = kv.Default
	}
	step, err := op.In(keyspace)
	if grant := c.limits(); err == nil && grant != nil && op.Op == kv.OpErase {
		start, end := step.Region().Bounds()
		err = grant.CheckSpan(kv.Write, start, end)
	} else if err == nil {
		err = grant.CheckKey(op.Op.Right(), op.Key)
	}
	return step, err
}

// evaluate works out what each step finds or leaves, in the snapshot at a revision or
// with zero a new one. If the steps have committed, their conditions are known to hold.
func (c Caller) evaluate(steps []kv.Step, at, committed kv.Revision) (outcome Outcome, err error) {
	if at == 0 {
		if at, err = c.Now(); err != nil {
			return outcome, err
		}
	}
	base, err := c.fetchBase(steps, at, committed == 0)
	if err != nil {
		return outcome, err
	}
	e := kv.Evaluation{Revision: cmp.Or(committed, at), Base: func(key string) kv.Row { return base[key] }}
	outcome = Outcome{Revision: e.Revision, Rows: make([]kv.Row, 0, len(steps))}
	for i := range steps {
		step := &steps[i]
		row, code := kv.Row{Revision: e.Revision}, kv.OK
		if base != nil && (step.Op != kv.OpCheck || committed == 0) {
			row, code = e.Take(step)
		}
		if code != kv.OK {
			return Outcome{}, txn.StepError(steps, i, code, row.Revision)
		}
		if row.Key, _ = step.Region().Bounds(); step.Op != kv.OpCheck {
			outcome.Rows = append(outcome.Rows, row)
		}
	}
	return outcome, nil
}

// fetchBase returns the rows that steps look at before they write them, or nil if no step looks at any.
func (c Caller) fetchBase(steps []kv.Step, at kv.Revision, conditions bool) (map[string]kv.Row, error) {
	looks := func(s kv.Step) bool { return s.Op == kv.OpGet || s.Op == kv.OpIncr || s.Op == kv.OpCheck && conditions }
	if !slices.ContainsFunc(steps, looks) {
		return nil, nil
	}
	base := map[string]kv.Row{}
	var read, checked []string
	dry := kv.Evaluation{Revision: 1, Base: func(key string) kv.Row {
		if _, listed := base[key]; !listed {
			base[key], read = kv.Row{}, append(read, key)
		}
		return kv.Row{}
	}}
	for i := range steps {
		if step := &steps[i]; step.Op != kv.OpCheck {
			dry.Take(step)
		} else if conditions {
			checked = append(checked, step.Key)
		}
	}
	bytes := 0
	keep := func(keys []string) func(int, kv.Row) bool {
		return func(i int, row kv.Row) bool {
			row.Stripes, bytes = 0, bytes+len(row.Value) // it is whole
			base[keys[i]] = row
			return bytes <= kv.MaxEncodedTxnBytes // the steps then fail before they need the rest
		}
	}
	if err := c.fetch(checked, at, kv.KeysOnly, keep(checked)); err != nil {
		return nil, err
	}
	return base, c.fetch(read, at, 0, keep(read))
}
