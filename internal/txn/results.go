package txn

import (
	"slices"

	"github.com/rangekv/rangekv/kv"
)

// Results works out what each step of a transaction found or left, by reading
// the state just before it. Ranges then need not remember values for retries.
type Results struct {
	// Rows has one for each step. One with no revision is of a key that is absent.
	Rows     []kv.Row
	Revision kv.Revision
	Err      error

	steps []kv.Step
	// at is the revision to read, and needed the keys that are yet to be.
	at     kv.Revision
	needed []string
	base   map[string]kv.Row
	bytes  int
}

// Committed returns the results of a transaction that has committed.
func Committed(steps []kv.Step, revision kv.Revision) *Results {
	// The conditions held, and need not be read again.
	steps = slices.Clone(steps)
	for i := range steps {
		if steps[i].Op == kv.OpCheck {
			steps[i].Op = kv.OpUnchanged
		}
	}
	r := ReadOnly(steps, revision-1)
	r.Revision = revision
	return r
}

// ReadOnly evaluates steps that write nothing, at a revision or with zero at a new one.
func ReadOnly(steps []kv.Step, at kv.Revision) *Results {
	r := &Results{steps: steps, at: at, Revision: at, base: map[string]kv.Row{}}
	for _, step := range steps {
		if _, listed := r.base[step.Key]; !listed && (step.Op == kv.OpGet || step.Op == kv.OpIncr || step.Op == kv.OpCheck) {
			r.needed, r.base[step.Key] = append(r.needed, step.Key), kv.Row{}
		}
	}
	return r
}

// Next implements route.Procedure.
func (r *Results) Next() (round []kv.Request) {
	switch {
	case r.Err != nil:
	case r.at == 0:
		round = []kv.Request{{Op: kv.OpNow}}
	case len(r.needed) == 0:
		r.evaluate()
	default:
		for _, key := range r.needed[:min(len(r.needed), roundRequests)] {
			round = append(round, kv.Request{Op: kv.OpGet, Key: key, Revision: r.at})
		}
	}
	return round
}

// Accept implements route.Procedure.
func (r *Results) Accept(replies []kv.Reply) {
	for i := range replies {
		reply := &replies[i]
		switch {
		case reply.Code != kv.OK && reply.Code != kv.NotFound:
			r.Err = reply.Err()
			return
		case r.at == 0:
			r.at, r.Revision = reply.Revision, reply.Revision
			return
		case reply.Code == kv.OK:
			r.base[r.needed[i]] = kv.Row{Value: reply.Value, Revision: reply.Revision}
		}
		// Conditions and overwritten keys are fetched too, and do not count towards the limit.
		if r.bytes += len(reply.Value); r.bytes > 16*kv.MaxTxnBytes {
			r.Err = errTooMuchRead
		}
	}
	r.needed = r.needed[len(replies):]
}

func (r *Results) evaluate() {
	e := kv.Evaluation{Revision: r.Revision, Base: func(key string) kv.Row { return r.base[key] }}
	r.Rows = make([]kv.Row, len(r.steps))
	for i := range r.steps {
		row, code := e.Take(&r.steps[i])
		if code != kv.OK {
			r.Rows, r.Err = nil, stepError(r.steps, i, code, row.Revision)
			return
		}
		row.Key = kv.UserKey(r.steps[i].Key)
		r.Rows[i] = row
	}
}
