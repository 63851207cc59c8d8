package loader

import (
	"errors"
	"slices"

	"github.com/rangekv/rangekv/kv"
)

// outcome is what came of a batch.
type outcome struct {
	chunk    *chunk
	ifAbsent bool
	// These count rows, and the bytes of those that are written.
	written, inDoubt, present, bytes int64
	// stop, unless nil, is the earliest line that is not known to be in.
	stop *Stop
}

// faultsOfRows are the refusals that one row may bring on a whole batch.
var faultsOfRows = []kv.Code{kv.Duplicate, kv.TooLarge, kv.TooWide, kv.Invalid, kv.ConditionFailed, kv.Forbidden}

// write commits a batch. If that is refused for what is in it, it tries each
// half, so that only the rows at fault are left out and their lines are known.
func (o *outcome) write(c cluster, batch []entry) {
	steps, rows, line := make([]kv.Step, len(batch)), int64(0), batch[0].line
	for i := range batch {
		e := &batch[i]
		steps[i] = kv.Step{Op: kv.OpPut, Key: e.key, Value: e.value, Delta: kv.Until(e.expires)}
		rows, line = rows+int64(e.rows), min(line, e.line)
	}
	if o.ifAbsent {
		steps = slices.Concat(absences(batch), steps)
	}
	_, err := c.Write(kv.Txn{Steps: steps})
	switch code := kv.CodeOf(err); {
	case err == nil:
		o.written, o.bytes = o.written+rows, o.bytes+int64(bytesOf(batch))
		return
	case len(batch) > 1 && slices.Contains(faultsOfRows, code):
		o.write(c, batch[:len(batch)/2])
		o.write(c, batch[len(batch)/2:])
		return
	case code == kv.ConditionFailed:
		o.present += rows
		return
	case code == kv.UnknownOutcome:
		o.inDoubt += rows
	}
	if failure, ok := errors.AsType[*kv.Error](err); ok {
		err = failure // without the number of its step
	}
	o.stop = earlier(o.stop, &Stop{Line: line, Err: err})
}

// absences returns the conditions that none of a batch's keys exists.
func absences(batch []entry) []kv.Step {
	steps := make([]kv.Step, len(batch))
	for i := range batch {
		steps[i] = kv.Step{Op: kv.OpCheck, Flags: kv.IfRevision, Key: batch[i].key}
	}
	return steps
}
