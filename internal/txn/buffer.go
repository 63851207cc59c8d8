package txn

import (
	"bytes"
	"errors"
	"slices"

	"github.com/tidwall/btree"

	"github.com/rangekv/rangekv/kv"
)

// Buffer is one run of an interactive transaction: what it has read, all at one
// revision, and what it means to write.
type Buffer struct {
	// At is zero until its first read.
	At kv.Revision

	reads  []kv.Step
	read   map[kv.Span]bool
	erased []kv.Step
	writes btree.Map[string, kv.Step]
	bytes  int
}

// Own returns the transaction's own word on a key, if it has one.
func (b *Buffer) Own(key string) (value []byte, exists, ok bool) {
	if step, written := b.writes.Get(key); written {
		return bytes.Clone(step.Value), step.Op != kv.OpDelete, true
	}
	return nil, false, slices.ContainsFunc(b.erased, func(s kv.Step) bool { return s.Span().Contains(key) })
}

// Puts returns the keys of a span that the transaction has put, in the order of a scan.
func (b *Buffer) Puts(span kv.Span, reverse bool) (rows []kv.Row) {
	b.writes.Ascend(span.Start, func(key string, step kv.Step) bool {
		if key < span.End && step.Op != kv.OpDelete {
			rows = append(rows, kv.Row{Key: kv.UserKey(key), Value: bytes.Clone(step.Value)})
		}
		return key < span.End
	})
	if reverse {
		slices.Reverse(rows)
	}
	return rows
}

// Read notes that the transaction depends on a key or, with an end, a span.
func (b *Buffer) Read(key, end string) {
	if b.read == nil {
		b.read = map[kv.Span]bool{}
	}
	if span := (kv.Span{Start: key, End: end}); !b.read[span] && (end == "" || key < end) {
		b.read[span], b.reads = true, append(b.reads, kv.Step{Op: kv.OpUnchanged, Key: key, End: end, Revision: b.At})
	}
}

// Write takes an OpPut, an OpDelete, an OpErase or what Incremented returns, or refuses it if it breaks a limit.
func (b *Buffer) Write(step kv.Step) error {
	if err := (&kv.Txn{Steps: []kv.Step{step}}).Check(); err != nil {
		return errors.Unwrap(err)
	}
	old, replaces := b.writes.Get(step.Key)
	size := b.bytes + step.Size()
	if replaces && step.Op != kv.OpErase {
		size -= old.Size()
	}
	if err := kv.CheckTxnSize(size, b.writes.Len()+len(b.erased)); err != nil {
		return err
	}
	if b.bytes, step.Value = size, bytes.Clone(step.Value); step.Op != kv.OpErase {
		b.writes.Set(step.Key, step)
		return nil
	}
	var gone []string
	b.writes.Ascend(step.Key, func(key string, old kv.Step) bool {
		if key < step.End {
			gone, b.bytes = append(gone, key), b.bytes-old.Size()
		}
		return key < step.End
	})
	for _, key := range gone {
		b.writes.Delete(key)
	}
	b.erased = append(b.erased, step)
	return nil
}

// Incremented returns the write that adds to a counter which has been read, and so leaves a value.
func (b *Buffer) Incremented(key string, delta int64, value []byte) kv.Step {
	step, written := b.writes.Get(key)
	_, exists, own := b.Own(key)
	switch {
	case written && step.Op == kv.OpPut:
	case own && !exists:
		step = kv.Step{Op: kv.OpPut, Key: key}
	default:
		// An increment keeps the expiry, but cannot carry a change of over 64 bits.
		if sum := step.Delta + delta; (sum > step.Delta) == (delta > 0) {
			step = kv.Step{Op: kv.OpIncr, Key: key, Delta: sum}
		} else {
			step = kv.Step{Op: kv.OpPut, Key: key}
		}
	}
	step.Value = value
	return step
}

// Writes returns a buffer that has the writes so far, and is unaffected by later ones.
func (b *Buffer) Writes() *Buffer {
	return &Buffer{erased: slices.Clip(b.erased), writes: *b.writes.Copy()}
}

// Empty reports whether the transaction writes nothing.
func (b *Buffer) Empty() bool { return b.writes.Len()+len(b.erased) == 0 }

// Steps returns what to commit, or nil if it writes nothing.
func (b *Buffer) Steps() []kv.Step {
	if b.Empty() {
		return nil
	}
	return slices.Concat(b.reads, b.erased, b.writes.Values())
}
