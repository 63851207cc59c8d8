package client

import (
	"context"

	"github.com/rangekv/rangekv/internal/access"
	"github.com/rangekv/rangekv/internal/session"
	"github.com/rangekv/rangekv/kv"
)

// Op is a condition or an operation, for Apply.
type Op struct {
	operation kv.Operation
	// condition has no flags if there is none.
	condition kv.Step
}

func newOp(request kv.Request, options []WriteOption) Op {
	err := applyAll(options, &request)
	return Op{
		operation: kv.Operation{Step: kv.Step{Op: request.Op, Key: request.Key, Value: request.Value, Delta: request.Delta}, Fault: err},
		condition: kv.Step{Op: kv.OpCheck, Key: request.Key, Flags: request.Flags, Revision: request.Revision},
	}
}

// If requires a key to meet conditions, as it was before the transaction.
func If(key string, condition WriteOption, more ...WriteOption) Op {
	op := newOp(kv.Request{Op: kv.OpCheck, Key: key}, append([]WriteOption{condition}, more...))
	op.operation.Step, op.condition = op.condition, kv.Step{}
	return op
}

// Get reads a key, as the operations before it have left it.
func Get(key string) Op { return newOp(kv.Request{Op: kv.OpGet, Key: key}, nil) }

// Put sets a key's value. A condition among its options counts as an If.
func Put(key string, value []byte, options ...WriteOption) Op {
	return newOp(kv.Request{Op: kv.OpPut, Key: key, Value: value}, options)
}

// Delete removes a key. A condition counts as an If.
func Delete(key string, conditions ...WriteOption) Op {
	return newOp(kv.Request{Op: kv.OpDelete, Key: key}, conditions)
}

// Incr adds to a counter.
func Incr(key string, delta int64) Op {
	return newOp(kv.Request{Op: kv.OpIncr, Key: key, Delta: delta}, nil)
}

// DeleteSpan removes the keys of a span, which must have both its ends.
func DeleteSpan(span Span) Op {
	op := DeleteUnbounded(span)
	op.operation.Fault = op.operation.Keys.CheckBounded("use DeleteUnbounded")
	return op
}

// DeleteUnbounded is DeleteSpan, for a span that may be open at either end.
func DeleteUnbounded(span Span) Op {
	return Op{operation: kv.Operation{Step: kv.Step{Op: kv.OpErase}, Keys: span.selection()}}
}

// In makes the operation concern another keyspace than its client's.
func (op Op) In(keyspace string) Op {
	op.operation.Keyspace = keyspace
	return op
}

// Result is what came of Apply.
type Result struct {
	// Revision is that of all the writes or, if there are none, of the snapshot.
	Revision Revision
	// Items has one for each Op but an If: what a Get found, or what an Incr left.
	// That of a key which does not exist has revision zero.
	Items []Item
}

// Apply runs operations in order, as one transaction. If a condition does not
// hold or an operation fails, nothing changes, and the error says which.
func (c *Client) Apply(ctx context.Context, ops ...Op) (Result, error) {
	operations := make([]kv.Operation, 0, len(ops))
	for _, op := range ops {
		if op.condition.Flags != 0 {
			operations = append(operations, kv.Operation{Keyspace: op.operation.Keyspace, Step: op.condition})
		}
		operations = append(operations, op.operation)
	}
	return c.apply(ctx, operations, 0)
}

func (c *Client) apply(ctx context.Context, operations []kv.Operation, at Revision) (Result, error) {
	outcome, err := c.session.In(ctx).Apply(access.Batch{Keyspace: c.keyspace, Operations: operations, At: at})
	result := Result{Revision: outcome.Revision, Items: make([]Item, len(outcome.Rows))}
	for i, row := range outcome.Rows {
		result.Items[i] = itemOf(row)
	}
	return result, session.WithCause(ctx, err)
}

// GetMany returns an item for each key, all from one snapshot. That of a key which
// does not exist has revision zero. Of the options it heeds At.
func (c *Client) GetMany(ctx context.Context, keys []string, options ...ReadOption) ([]Item, error) {
	operations := make([]kv.Operation, len(keys))
	for i, key := range keys {
		operations[i].Op, operations[i].Key = kv.OpGet, key
	}
	result, err := c.apply(ctx, operations, readOptions(options).At)
	return result.Items, err
}
