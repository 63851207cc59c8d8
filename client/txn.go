package client

import (
	"context"
	"iter"

	"github.com/rangekv/rangekv/internal/access"
	"github.com/rangekv/rangekv/internal/session"
	"github.com/rangekv/rangekv/kv"
)

// Txn is one run of a transaction. It reads one snapshot and its own writes,
// which it keeps until it commits. It is for one goroutine. A write that
// returns an error keeps the transaction from committing.
type Txn struct {
	ctx    context.Context
	client *Client
	tx     *access.Tx
}

// Txn runs body and commits its writes, unless it returns an error. If what it
// read has changed meanwhile it runs again, so it must have no other effect.
func (c *Client) Txn(ctx context.Context, body func(*Txn) error) error {
	_, err := c.session.In(ctx).Transact(func(tx *access.Tx) error { return body(&Txn{ctx: ctx, client: c, tx: tx}) })
	return session.WithCause(ctx, err)
}

// Keyspace returns the same transaction, in another keyspace.
func (t *Txn) Keyspace(name string) *Txn {
	return &Txn{ctx: t.ctx, client: t.client.Keyspace(name), tx: t.tx}
}

// Get returns a key's item, or ErrNotFound. One that the transaction wrote has revision zero.
func (t *Txn) Get(key string) (Item, error) {
	row, err := t.tx.Get(t.client.keyspace, key)
	return itemOf(row), session.WithCause(t.ctx, err)
}

// Scan yields the items of a span. Only as much of it as the loop takes can
// cause a conflict. Of the options it heeds Limit, Reverse and KeysOnly.
func (t *Txn) Scan(span Span, options ...ReadOption) iter.Seq2[Item, error] {
	return func(yield func(Item, error) bool) {
		for row, err := range t.tx.Scan(t.client.listing(span, readOptions(options))) {
			if !yield(itemOf(row), session.WithCause(t.ctx, err)) {
				return
			}
		}
	}
}

// Put sets a key's value. Of the options it takes only TTL.
func (t *Txn) Put(key string, value []byte, options ...WriteOption) error {
	return t.write(Put(key, value, options...))
}

// Delete removes a key.
func (t *Txn) Delete(key string) error { return t.write(Delete(key)) }

// DeleteSpan removes the keys of a span, which must have both its ends.
func (t *Txn) DeleteSpan(span Span) error { return t.write(DeleteSpan(span)) }

// DeleteUnbounded is DeleteSpan, for a span that may be open at either end.
func (t *Txn) DeleteUnbounded(span Span) error { return t.write(DeleteUnbounded(span)) }

// Incr adds delta to a counter, and returns its new value.
func (t *Txn) Incr(key string, delta int64) (int64, error) {
	n, err := t.tx.Incr(t.client.keyspace, key, delta)
	return n, session.WithCause(t.ctx, err)
}

func (t *Txn) write(op Op) error {
	if op.condition.Flags != 0 {
		op.operation.Fault = kv.Errorf(kv.Invalid, "a write in a transaction takes no condition: get the key instead")
	}
	return session.WithCause(t.ctx, t.tx.Write(t.client.keyspace, op.operation))
}
