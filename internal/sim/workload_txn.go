package sim

import (
	"slices"

	"github.com/rangekv/rangekv/internal/history"
	"github.com/rangekv/rangekv/internal/route"
	"github.com/rangekv/rangekv/internal/txn"
	"github.com/rangekv/rangekv/kv"
)

func groupSpan(group int) kv.Span { return kv.Prefixed(Key(history.GroupPrefix(group))) }

func stepOf(in history.Input) kv.Step {
	step := kv.Step{Op: in.Op, Key: Key(in.Key()), Value: []byte(in.Value), Revision: in.Revision}
	if in.Op == kv.OpIncr {
		step.Delta = 1
	}
	if in.Conditional {
		step.Flags = kv.IfRevision
	}
	return step
}

// transact runs a transaction with the procedures that a session uses, but does not retry a conflict.
func (w *Workload) transact(client *Client, in history.Input, done func(history.Output)) {
	if in.Interactive {
		w.readThenCommit(client, in, done)
		return
	}
	var steps []kv.Step
	for _, step := range in.Steps {
		steps = append(steps, stepOf(step))
	}
	answer := func(results *txn.Results) {
		client.Perform(results, func() {
			out := history.Output{Code: kv.CodeOf(results.Err)}
			switch {
			case out.Code == kv.OK && steps[0].Op == kv.OpCheck:
				out.Rows = in.Found(results.Rows[1:])
			case out.Code == kv.OK:
				out.Rows = in.Found(results.Rows)
			case in.Writes():
				out.Code = kv.UnknownOutcome // only its results are lost
			}
			done(out)
		})
	}
	if !in.Writes() {
		answer(txn.ReadOnly(steps, 0))
		return
	}
	w.commit(client, steps, func(revision kv.Revision, code kv.Code) {
		if code == kv.OK {
			answer(txn.Committed(steps, revision))
		} else {
			done(history.Output{Code: code})
		}
	})
}

func (w *Workload) readThenCommit(client *Client, in history.Input, done func(history.Output)) {
	var reads, writes []kv.Step
	for _, step := range in.Steps {
		switch span := groupSpan(in.Group); step.Op {
		case kv.OpScan:
			reads = append(reads, kv.Step{Key: span.Start, End: span.End})
		case kv.OpGet:
			reads = append(reads, stepOf(step))
		default:
			writes = append(writes, stepOf(step))
		}
	}
	validate := func(rows []kv.Row, at kv.Revision, err error) {
		if err != nil {
			done(history.Output{Code: kv.CodeOf(err)})
			return
		}
		var unchanged []kv.Step
		for _, read := range reads {
			unchanged = append(unchanged, kv.Step{Op: kv.OpUnchanged, Key: read.Key, End: read.End, Revision: at})
		}
		w.commit(client, slices.Concat(unchanged, writes), func(_ kv.Revision, code kv.Code) { done(history.Output{Code: code, Rows: rows}) })
	}
	if in.Steps[0].Op == kv.OpScan {
		client.GoScan(route.Scan{Span: groupSpan(in.Group), Stamped: true}, func(rows []kv.Row, reply kv.Reply) { validate(rows, reply.Revision, reply.Err()) })
		return
	}
	results := txn.ReadOnly(reads, 0)
	client.Perform(results, func() { validate(in.Found(results.Rows), results.Revision, results.Err) })
}

// commit answers before it unlocks, as a session does. A commit whose client crashes is left in doubt.
func (w *Workload) commit(client *Client, steps []kv.Step, done func(kv.Revision, kv.Code)) {
	commit := client.NewCommit(steps...)
	run := &mortal{Procedure: commit, cluster: w.cluster, risk: w.CrashRisk}
	client.Perform(run, func() {
		if run.crashed {
			done(0, kv.UnknownOutcome)
			return
		}
		cleanup := commit.Cleanup()
		if cleanup != nil && commit.Err == nil {
			w.AcrossRanges++
		}
		client.Perform(cleanup, func() {})
		done(commit.Revision, kv.CodeOf(commit.Err))
	})
}
