package session

import (
	"context"
	"iter"
	"strconv"

	"github.com/rangekv/rangekv/internal/route"
	"github.com/rangekv/rangekv/internal/txn"
	"github.com/rangekv/rangekv/kv"
)

// guardAfter is the number of conflicts after which a transaction locks what it
// last used before it runs again, so that it cannot be starved.
const guardAfter = 2

// Tx is one run of an interactive transaction, for one goroutine. Its keys are stored keys.
type Tx struct {
	session *Session
	ctx     context.Context
	buffer  txn.Buffer
	unpin   func()
	// failure is the first write that was refused. It keeps the rest from committing.
	failure error
}

// Transact runs body and commits what it wrote, again and again while there are
// conflicts. It returns the commit's revision, or zero if nothing was written.
func (s *Session) Transact(ctx context.Context, body func(*Tx) error) (kv.Revision, error) {
	var used []kv.Step
	for conflicts := 0; ; conflicts++ {
		var guarded []kv.Step
		if conflicts >= guardAfter {
			guarded = used
		}
		tx := &Tx{session: s, ctx: ctx, unpin: func() {}}
		revision, conflict, err := tx.run(body, guarded)
		if used = tx.buffer.Steps(); !conflict {
			return revision, err
		}
	}
}

func (tx *Tx) run(body func(*Tx) error, guarded []kv.Step) (_ kv.Revision, conflict bool, err error) {
	s := tx.session
	defer func() { tx.unpin() }()
	var holder kv.TxnID
	if guarded != nil {
		var guard *txn.Commit
		guard, holder = txn.NewGuard(s.txnEnv(), guarded)
		s.perform(tx.ctx, guard)
		defer s.performLater(guard.Cleanup())
		if guard.Err != nil {
			return 0, false, withCause(tx.ctx, guard.Err)
		}
	}
	if err = body(tx); err == nil {
		err = tx.failure
	}
	steps := tx.buffer.Steps()
	if err != nil || steps == nil {
		return 0, false, err
	}
	revision, err := s.Write(tx.ctx, kv.Txn{Steps: steps, Holder: holder})
	return revision, kv.CodeOf(err) == kv.Conflict, err
}

func (tx *Tx) snapshot() (err error) {
	if tx.buffer.At == 0 {
		if tx.buffer.At, err = tx.session.Now(tx.ctx); err == nil {
			tx.unpin = tx.session.Pin(tx.buffer.At)
		}
	}
	return err
}

// Get returns a key's row, which has no revision if the transaction wrote it, or kv.NotFound.
func (tx *Tx) Get(key string) (kv.Row, error) {
	row := kv.Row{Key: kv.UserKey(key)}
	if value, exists, own := tx.buffer.Own(key); own {
		if row.Value = value; !exists {
			return kv.Row{}, (&kv.Reply{Code: kv.NotFound}).Err()
		}
		return row, nil
	}
	if err := tx.snapshot(); err != nil {
		return kv.Row{}, err
	}
	reply, err := tx.session.Do(tx.ctx, kv.Request{Op: kv.OpGet, Key: key, Revision: tx.buffer.At})
	if err == nil || reply.Code == kv.NotFound {
		tx.buffer.Read(key, "")
	}
	if err != nil {
		return kv.Row{}, err
	}
	row.Value, row.Revision = reply.Value, reply.Revision
	return row, nil
}

// Write takes an OpPut, an OpDelete or an OpErase, and copies its value.
func (tx *Tx) Write(step kv.Step) error { return tx.Fail(tx.buffer.Write(step)) }

// Fail keeps the transaction from committing, unless err is nil, and returns err.
func (tx *Tx) Fail(err error) error {
	if tx.failure == nil {
		tx.failure = err
	}
	return err
}

// Incr adds to a counter, and returns its new value. The counter keeps its expiry.
func (tx *Tx) Incr(key string, delta int64) (int64, error) {
	row, err := tx.Get(key)
	if err == nil {
		row.Revision = max(row.Revision, 1)
	} else if kv.CodeOf(err) != kv.NotFound {
		return 0, tx.Fail(err)
	}
	n, code := kv.Increment(row, delta)
	if code != kv.OK {
		return 0, tx.Fail((&kv.Reply{Code: code, Number: n}).Err())
	}
	return n, tx.Write(tx.buffer.Incremented(key, delta, strconv.AppendInt(nil, n, 10)))
}

// Scan yields the rows of a span, with the writes made before it began. The
// transaction depends on as much of the span as is taken. It heeds no At or Delimiter.
func (tx *Tx) Scan(scan route.Scan) iter.Seq2[kv.Row, error] {
	return func(yield func(kv.Row, error) bool) {
		if err := tx.snapshot(); err != nil {
			yield(kv.Row{}, err)
			return
		}
		keyspace, taken, left := kv.KeyspaceOf(scan.Span.Start), scan.Span, scan.Limit
		defer func() { tx.buffer.Read(taken.Start, taken.End) }()
		for row, err := range tx.merged(scan) {
			if scan.KeysOnly {
				row.Value = nil
			}
			if left--; !yield(row, err) || left == 0 {
				if err == nil && scan.Reverse {
					taken.Start = keyspace.Key(row.Key)
				} else if err == nil {
					taken.End = keyspace.Key(row.Key) + "\x00"
				}
				return
			}
		}
	}
}

func (tx *Tx) merged(scan route.Scan) iter.Seq2[kv.Row, error] {
	return func(yield func(kv.Row, error) bool) {
		keyspace, before := kv.KeyspaceOf(scan.Span.Start), tx.buffer.Writes()
		own := before.Puts(scan.Span, scan.Reverse)
		if scan.At, scan.Delimiter = tx.buffer.At, ""; !before.Empty() {
			scan.Limit = 0 // its own deletes may hide any number of rows
		}
		for page, err := range tx.session.Scan(tx.ctx, scan) {
			if err != nil {
				yield(kv.Row{}, err)
				return
			}
			for row := range page.Rows.All() {
				for ; len(own) > 0 && own[0].Key < row.Key != scan.Reverse; own = own[1:] {
					if !yield(own[0], nil) {
						return
					}
				}
				if _, _, hidden := before.Own(keyspace.Key(row.Key)); !hidden && !yield(row, nil) {
					return
				}
			}
		}
		for _, row := range own {
			if !yield(row, nil) {
				return
			}
		}
	}
}
