package txn

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/tidwall/btree"

	"github.com/rangekv/rangekv/kv"
)

// Buffer is one run of an interactive transaction: what it has read, all at one
// revision, and what it means to write.
type Buffer struct {
	// At is zero until its first read.
	At kv.Revision

	reads  []kv.Step
	read   map[readKey]bool
	erased []kv.Step
	writes btree.Map[string, kv.Step]
	bytes  int
}

type readKey struct {
	kv.Span
	kv.Sieve
}

// maxReadSpans is how many spans a transaction may read before each keyspace's count as one.
const maxReadSpans = 256

// Own returns the transaction's own word on a key, if it has one.
func (b *Buffer) Own(key string) (value []byte, exists, ok bool) {
	if step, written := b.writes.Get(key); written {
		return bytes.Clone(step.Value), step.Op != kv.OpDelete, true
	}
	return nil, false, slices.ContainsFunc(b.erased, func(s kv.Step) bool { return s.Region().Contains(key) })
}

// Puts returns the keys of a region that the transaction has put, in the order of a scan.
func (b *Buffer) Puts(region kv.Region, reverse bool) (rows []kv.Row) {
	b.writes.Ascend(region.Start, func(key string, step kv.Step) bool {
		if region.Contains(key) && step.Op != kv.OpDelete {
			rows = append(rows, kv.Row{Key: kv.UserKey(key), Value: bytes.Clone(step.Value)})
		}
		return key < region.End
	})
	if slices.SortFunc(rows, func(a, b kv.Row) int { return strings.Compare(a.Key, b.Key) }); reverse {
		slices.Reverse(rows)
	}
	return rows
}

// Read notes that the transaction depends on a region or, if that has no End, on the key at its Start.
func (b *Buffer) Read(region kv.Region) {
	if b.read == nil {
		b.read = map[readKey]bool{}
	}
	key := readKey{Span: region.Span}
	if region.Sieve != nil {
		key.Sieve = *region.Sieve
	}
	if !b.read[key] && (region.End == "" || !region.Empty()) {
		b.read[key], b.reads = true, append(b.reads, kv.Step{Op: kv.OpUnchanged, Revision: b.At}.Over(region))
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
		if step.Region().Contains(key) {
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
	return slices.Concat(coarsened(b.reads), b.erased, b.writes.Values())
}

// coarsened returns reads that cover the same keys, and perhaps more, with few spans.
func coarsened(reads []kv.Step) (coarse []kv.Step) {
	spans, hulls := 0, map[kv.KeyspaceID]int{}
	for _, read := range reads {
		if read.End != "" {
			spans++
		}
		i, begun := hulls[kv.KeyspaceOf(read.Key)]
		switch {
		case read.End == "" || spans <= maxReadSpans:
			coarse = append(coarse, read)
		case begun:
			coarse[i].Key, coarse[i].End = min(coarse[i].Key, read.Key), max(coarse[i].End, read.End)
		default:
			read.Sieve, hulls[kv.KeyspaceOf(read.Key)] = nil, len(coarse)
			coarse = append(coarse, read)
		}
	}
	return coarse
}
