package kv

import "cmp"

// Operation is a step of a transaction as a user gives it.
type Operation struct {
	// Step has a user's key. An OpErase has Keys instead.
	Step
	Keys Selection
	// Keyspace is empty for the transaction's own.
	Keyspace string
	// Fault is what was found wrong with it, and is kept until it can be blamed.
	Fault error
}

// In returns the step with stored keys, and any fault.
func (o Operation) In(keyspace KeyspaceID) (Step, error) {
	if o.Key = keyspace.Key(o.Key); o.Op != OpErase || o.Fault != nil {
		return o.Step, o.Fault
	}
	span, err := o.Keys.Within(keyspace)
	o.Key, o.End = cmp.Or(span.Start, o.Key), span.End
	return o.Step, err
}
