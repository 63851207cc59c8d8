package kv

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
func (o Operation) In(keyspace *Keyspace) (Step, error) {
	if o.Key = keyspace.Key(o.Key); o.Op != OpErase || o.Fault != nil {
		return o.Step, o.Fault
	}
	region, err := o.Keys.Within(keyspace)
	if err != nil {
		o.Key = keyspace.Key(max(o.Keys.Start, o.Keys.Prefix))
		return o.Step, err
	}
	return o.Over(region), nil
}
