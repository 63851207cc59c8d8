package access

import (
	"cmp"
	"iter"
	"strconv"

	"github.com/rangekv/rangekv/internal/route"
	"github.com/rangekv/rangekv/internal/txn"
	"github.com/rangekv/rangekv/kv"
)

// Tx is one run of an interactive transaction, for one goroutine.
type Tx struct {
	caller Caller
	buffer txn.Buffer
	unpin  func()
	// failure is the first write that was refused. It keeps the rest from committing.
	failure error
}

// Transact runs body and commits what it wrote, again and again while there are
// conflicts. It returns the commit's revision, or zero if nothing was written.
func (c Caller) Transact(body func(*Tx) error) (revision kv.Revision, err error) {
	w := c.newWriter()
	defer w.release()
	var bodyErr error
	err = c.contend(func(holder kv.TxnID) (used []kv.Step, err error) {
		catalog, tx := c.Catalog(), &Tx{caller: c, unpin: func() {}}
		defer func() { tx.unpin() }()
		bodyErr = cmp.Or(body(tx), tx.failure)
		if steps := tx.buffer.Steps(); bodyErr == nil && steps != nil {
			if err = c.admit(steps); err == nil {
				revision, used, err = w.attempt(kv.Txn{Steps: steps, Holder: holder})
			}
		}
		// An error of the body's own is not one of contention, whatever its code.
		failure := &err
		if bodyErr != nil {
			failure = &bodyErr
		}
		if c.outdated(catalog, failure) {
			return used, kv.Errorf(kv.Conflict, "the catalog has changed")
		}
		return used, err
	})
	return revision, cmp.Or(err, bodyErr)
}

func (tx *Tx) snapshot() (err error) {
	if tx.buffer.At == 0 {
		if tx.buffer.At, err = tx.caller.Now(); err == nil {
			tx.unpin = tx.caller.Pin(tx.buffer.At)
		}
	}
	return err
}

// dependOn notes that the transaction has read a key and any stripes of it.
func (tx *Tx) dependOn(keys ...string) {
	for _, key := range keys {
		tx.buffer.Read(kv.Region{Start: key})
	}
}

// Get returns a key's row, which has no revision if the transaction wrote it, or kv.NotFound.
func (tx *Tx) Get(name, userKey string) (kv.Row, error) {
	keyspace, err := tx.caller.Keyspace(name)
	if err = cmp.Or(err, tx.caller.limits().CheckKey(kv.Read, userKey)); err != nil {
		return kv.Row{}, err
	}
	return tx.get(keyspace.Key(userKey))
}

func (tx *Tx) get(key string) (kv.Row, error) {
	value, exists, own := tx.buffer.Own(key)
	row := kv.Row{Key: kv.UserKey(key), Value: value}
	if !own {
		err := (&kv.Request{Op: kv.OpGet, Key: key}).Check()
		if err == nil {
			err = tx.snapshot()
		}
		if err == nil {
			row, err = tx.caller.get(key, tx.buffer.At)
		}
		if exists = row.Revision != 0; err != nil {
			return kv.Row{}, err
		}
		tx.dependOn(append(stripeKeys(kv.KeyspaceOf(key), row), key)...)
	}
	if !exists {
		return kv.Row{}, (&kv.Reply{Code: kv.NotFound}).Err()
	}
	return row, nil
}

// Write takes a put, a delete or an erasure, in a keyspace unless it names its own, and copies its value.
func (tx *Tx) Write(name string, op kv.Operation) error {
	step, err := tx.caller.Step(name, op)
	if err == nil {
		err = tx.buffer.Write(step)
	}
	return tx.fail(err)
}

// fail keeps the transaction from committing, unless err is nil, and returns err.
func (tx *Tx) fail(err error) error {
	tx.failure = cmp.Or(tx.failure, err)
	return err
}

// Incr adds to a counter, and returns its new value. The counter keeps its expiry and its stripes.
func (tx *Tx) Incr(name, userKey string, delta int64) (int64, error) {
	row, err := tx.Get(name, userKey)
	if err == nil {
		row.Revision = max(row.Revision, 1)
	} else if kv.CodeOf(err) != kv.NotFound {
		return 0, tx.fail(err)
	}
	n, code := kv.Increment(row, delta)
	keyspace, err := tx.caller.Keyspace(name)
	if err = cmp.Or(err, (&kv.Reply{Code: code, Number: n}).Err()); err != nil {
		return 0, tx.fail(err)
	}
	return n, tx.fail(tx.buffer.Write(tx.buffer.Incremented(keyspace.Key(userKey), delta, strconv.AppendInt(nil, n, 10))))
}

// Scan yields rows, with the writes made before it began. The transaction depends on
// as much of the span as is taken. It heeds no At, After or Delimiter.
func (tx *Tx) Scan(l Listing) iter.Seq2[kv.Row, error] {
	return func(yield func(kv.Row, error) bool) {
		if err := tx.scan(l, func(row kv.Row) bool { return yield(row, nil) }); err != nil {
			yield(kv.Row{}, err)
		}
	}
}

func (tx *Tx) scan(l Listing, yield func(kv.Row) bool) error {
	keyspace, err := tx.caller.Keyspace(l.Keyspace)
	start, end, invalid := l.Keys.Bounds()
	if err = cmp.Or(err, invalid, tx.snapshot()); err != nil {
		return err
	}
	l.Region = keyspace.Region(start, end)
	fanout, err := tx.caller.admitSpan(keyspace, l.Region)
	if err != nil {
		return err
	}
	defer func() { tx.buffer.Read(keyspace.Region(start, end)) }()
	left := l.Limit
	return tx.merge(keyspace, l.Scan, fanout, func(row kv.Row) bool {
		if tx.dependOn(stripeKeys(keyspace.ID, row)...); l.KeysOnly {
			row.Value = nil
		}
		if left--; yield(row) && left != 0 {
			return true
		}
		if l.Reverse {
			start = row.Key
		} else {
			end = row.Key + "\x00"
		}
		return false
	})
}

// merge passes to yield the snapshot's rows and the transaction's own, until that returns false.
func (tx *Tx) merge(keyspace *kv.Keyspace, scan route.Scan, fanout int, yield func(kv.Row) bool) error {
	before, more := tx.buffer.Writes(), true
	own := before.Puts(scan.Region, scan.Reverse)
	if scan.At, scan.Delimiter = tx.buffer.At, ""; !before.Empty() {
		scan.Limit = 0 // its own deletes may hide any number of rows
	}
	err := tx.caller.scanKeys(keyspace, scan, fanout, func(page Page) bool {
		for row := range page.Rows.All() {
			for ; more && len(own) > 0 && own[0].Key < row.Key != scan.Reverse; own = own[1:] {
				more = yield(own[0])
			}
			if _, _, hidden := before.Own(keyspace.Key(row.Key)); more && !hidden {
				more = yield(row)
			}
		}
		return more
	})
	for ; err == nil && more && len(own) > 0; own = own[1:] {
		more = yield(own[0])
	}
	return err
}
