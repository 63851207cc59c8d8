package sim

import (
	"slices"

	"github.com/rangekv/rangekv/internal/access"
	"github.com/rangekv/rangekv/internal/history"
	"github.com/rangekv/rangekv/kv"
)

func operationOf(in history.Input) kv.Operation {
	step := kv.Step{Op: in.Op, Key: in.Key(), Value: []byte(in.Value), Revision: in.Revision}
	if in.Op == kv.OpIncr {
		step.Delta = 1
	}
	if in.Conditional {
		step.Flags = kv.IfRevision
	}
	return kv.Operation{Step: step}
}

func groupListing(keyspace string, in history.Input) access.Listing {
	return access.Listing{Keyspace: keyspace, Keys: kv.Selection{Prefix: history.GroupPrefix(in.Group)}, Reverse: in.Reverse}
}

// operate does one operation of a history.
func operate(c access.Caller, keyspace string, in history.Input) history.Output {
	switch {
	case in.Op == kv.OpScan:
		rows, _, err := collect(c.Scan(groupListing(keyspace, in)))
		return history.Output{Code: kv.CodeOf(err), Rows: rows}
	case in.Op == kv.OpTxn && in.Interactive:
		return transact(c, keyspace, in)
	case in.Op == kv.OpTxn:
		batch := access.Batch{Keyspace: keyspace}
		for _, step := range in.Steps {
			batch.Operations = append(batch.Operations, operationOf(step))
		}
		outcome, err := c.Apply(batch)
		if code := kv.CodeOf(err); code == kv.HistoryGone && in.Writes() {
			return history.Output{Code: kv.UnknownOutcome} // only its results are lost
		} else if err != nil {
			return history.Output{Code: code}
		}
		return history.Output{Rows: in.Found(outcome.Rows)}
	}
	op := operationOf(in)
	reply := c.Point(&access.Point{
		Keyspace: keyspace, Op: op.Op, Key: op.Key, Value: op.Value, Delta: op.Delta, Flags: op.Flags, Revision: op.Revision,
	})
	out := history.Output{Code: reply.Code}
	if in.Op == kv.OpIncr {
		out.Number = reply.Number
	} else if in.Op == kv.OpGet && reply.Code == kv.OK {
		out.Rows = []kv.Row{{Key: in.Key(), Value: reply.Value, Revision: reply.Revision}}
	}
	return out
}

func transact(c access.Caller, keyspace string, in history.Input) (out history.Output) {
	_, err := c.Transact(func(tx *access.Tx) error {
		out.Rows = nil
		for _, step := range in.Steps {
			var err error
			switch step.Op {
			case kv.OpScan:
				for row, failure := range tx.Scan(groupListing(keyspace, history.Input{Group: in.Group})) {
					out.Rows, err = append(out.Rows, row), failure
				}
			case kv.OpGet:
				var row kv.Row
				if row, err = tx.Get(keyspace, step.Key()); err == nil {
					out.Rows = append(out.Rows, row)
				}
			default:
				err = tx.Write(keyspace, operationOf(step))
			}
			if err != nil && kv.CodeOf(err) != kv.NotFound {
				return err
			}
		}
		return nil
	})
	if out.Code = kv.CodeOf(err); err != nil {
		out.Rows = slices.DeleteFunc(out.Rows, func(row kv.Row) bool { return row.Revision == 0 })
	}
	return out
}
