package session

import (
	"cmp"
	"context"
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

func (s *Session) txnEnv() txn.Env {
	return txn.Env{RangeEnd: s.rangeEnd, NewID: func() kv.TxnID { return kv.TxnID{Client: s.id, Seq: s.txns.Add(1)} }}
}

// Step turns an operation into a step. Even with an error, the step serves kv.Blame.
func (s *Session) Step(ctx context.Context, keyspace string, op kv.Operation) (kv.Step, error) {
	var id kv.KeyspaceID
	if op.Fault == nil {
		id, op.Fault = s.Keyspace(ctx, cmp.Or(op.Keyspace, keyspace))
	}
	return op.In(id)
}

// Apply commits operations, in a keyspace unless they name their own. Unless once
// is empty, it is an idempotency key.
func (s *Session) Apply(ctx context.Context, keyspace string, operations []kv.Operation, once string) (Outcome, error) {
	t := kv.Txn{Steps: make([]kv.Step, 0, len(operations))}
	for _, conditions := range []bool{true, false} {
		for _, op := range operations {
			if op.Op == kv.OpCheck != conditions {
				continue
			}
			step, err := s.Step(ctx, keyspace, op)
			if t.Steps = append(t.Steps, step); err != nil {
				return Outcome{}, kv.Blame(t.Steps, len(t.Steps)-1, err)
			}
		}
	}
	if once != "" {
		if err := t.MakeIdempotent(once); err != nil {
			return Outcome{}, err
		}
	}
	return s.Commit(ctx, t)
}

// Commit runs a one-shot transaction, whose conditions come first. Its memory is the caller's again on return.
func (s *Session) Commit(ctx context.Context, t kv.Txn) (Outcome, error) {
	if !slices.ContainsFunc(t.Steps, func(step kv.Step) bool { return step.Writes() }) {
		return s.Read(ctx, t.Steps, 0)
	}
	revision, err := s.Write(ctx, t)
	if err != nil {
		return Outcome{}, err
	}
	outcome, err := s.results(ctx, t.Steps, txn.Committed(t.Steps, revision))
	if err != nil {
		// No code says "it happened, but the answer is lost" better than this.
		err = withCause(ctx, kv.Errorf(kv.UnknownOutcome, "the transaction committed at revision %d, but its results could not be read: %v", revision, err))
	}
	return outcome, err
}

// Write is Commit, for a transaction whose results are not wanted.
func (s *Session) Write(ctx context.Context, t kv.Txn) (kv.Revision, error) {
	if err := t.Check(); err != nil {
		return 0, err
	}
	commit := txn.NewCommit(s.txnEnv(), t)
	s.perform(ctx, commit)
	if s.performLater(commit.Cleanup()); commit.Revision == 0 && commit.Err == nil {
		return s.Now(ctx) // it concerns no key
	}
	return commit.Revision, withCause(ctx, commit.Err)
}

// Read evaluates conditions and gets in one snapshot: at a revision or, with zero, a new one.
func (s *Session) Read(ctx context.Context, steps []kv.Step, at kv.Revision) (Outcome, error) {
	if err := (&kv.Txn{Steps: steps}).Check(); err != nil {
		return Outcome{}, err
	}
	return s.results(ctx, steps, txn.ReadOnly(steps, at))
}

func (s *Session) results(ctx context.Context, steps []kv.Step, results *txn.Results) (Outcome, error) {
	if s.perform(ctx, results); results.Err != nil {
		return Outcome{}, withCause(ctx, results.Err)
	}
	outcome := Outcome{Revision: results.Revision}
	for i, row := range results.Rows {
		if steps[i].Op != kv.OpCheck {
			outcome.Rows = append(outcome.Rows, row)
		}
	}
	return outcome, nil
}

// Now returns a revision above that of every write that finished before the call.
func (s *Session) Now(ctx context.Context) (kv.Revision, error) {
	reply, err := s.Do(ctx, kv.Request{Op: kv.OpNow})
	return reply.Revision, err
}
