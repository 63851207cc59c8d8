package rangestore

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/rangekv/rangekv/kv"
)

// spanParts returns, in order, the parts of the engine that hold a span's keys and history.
func (v *View) spanParts(span kv.Span) []bounds {
	return slices.Concat(
		[]bounds{rowBounds(span), expiryBounds(span)}, v.aged(graveSpace, span, math.MaxUint32), v.aged(historySpace, span, math.MaxUint32))
}

// entryParts returns the parts that hold the entries of a range's local indexes, which most have none of.
func (v *View) entryParts(id kv.RangeID) []bounds {
	return slices.DeleteFunc(v.spanParts(kv.LocalEntries(id)), func(part bounds) bool { return v.first(part) == nil })
}

// replicated returns, in order, the parts that all of a range's replicas have in common.
func (v *View) replicated(id kv.RangeID, span kv.Span) []bounds {
	return slices.SortedFunc(slices.Values(slices.Concat(v.spanParts(span), v.entryParts(id), rangeParts(replicatedSpaces, id))),
		func(a, b bounds) int { return bytes.Compare(a.low, b.low) })
}

// Checksum sums up everything replicated of one range. Replicas that have
// applied the same entries give the same sum.
func (v *View) Checksum(id kv.RangeID, span kv.Span) (sum uint64) {
	for _, part := range v.replicated(id, span) {
		for key, value := range v.walk(part, false) {
			if v.key = append(v.key[:0], key...); key[0] == historySpace {
				clear(v.key[bucketPrefixBytes:historyShelfBytes])
			}
			v.key = binary.BigEndian.AppendUint64(v.key, xxhash.Sum64(value))
			sum += xxhash.Sum64(v.key)
		}
	}
	return sum
}

// Dump reads out everything replicated of one range.
type Dump struct {
	view *View
	rest []bounds
}

// Dump starts a dump, which uses the view until it is over.
func (v *View) Dump(id kv.RangeID, span kv.Span) *Dump {
	return &Dump{view: v, rest: v.replicated(id, span)}
}

// DumpSpan is Dump, of only a span's keys and history.
func (v *View) DumpSpan(span kv.Span) *Dump { return &Dump{view: v, rest: v.spanParts(span)} }

// Next returns a chunk of at least maxBytes, unless it is the last.
func (d *Dump) Next(maxBytes int) (chunk []byte, last bool) {
	for ; len(d.rest) > 0; d.rest = d.rest[1:] {
		for key, value := range d.view.walk(d.rest[0], false) {
			if len(chunk) >= maxBytes {
				d.rest[0].low = bytes.Clone(key)
				return chunk, false
			}
			chunk = kv.AppendBytes(kv.AppendBytes(chunk, key), value)
		}
	}
	return chunk, true
}

// Staging turns a dump into tables that replace a replica in one step. Until
// then nothing is visible, and a restart discards them.
type Staging struct{ *tables }

// Stage begins to replace all that the node has of a range. Span covers both
// the snapshot and the replica as it is, which must not change until Ingest.
func (s *Store) Stage(id kv.RangeID, span kv.Span) *Staging {
	st, view := &Staging{s.newTables(false)}, s.Checkpointed()
	defer view.Close()
	for _, part := range append(view.replicated(id, span), rangeBounds(logSpace, id)) {
		s.check(st.clear(part))
	}
	return st
}

// SetTruncated is, like SetShadow and SetTombstone, that of a Batch, made in the
// same step as the ingest. Each may be called once.
func (st *Staging) SetTruncated(id kv.RangeID, p Position) {
	st.setRecord(truncatedSpace, id, p.encode())
}

// SetShadow is described with SetTruncated.
func (st *Staging) SetShadow(id kv.RangeID, shadow []byte) { st.setRecord(shadowSpace, id, shadow) }

// SetTombstone is described with SetTruncated.
func (st *Staging) SetTombstone(id kv.RangeID, replica kv.ReplicaID) {
	st.setRecord(tombstoneSpace, id, kv.AppendUint(nil, replica))
}

func (st *Staging) setRecord(space byte, id kv.RangeID, value []byte) {
	st.store.check(st.set(rangeKey(nil, space, id), value))
}

// Add takes the next chunk of the dump. After an error, only Discard is left.
func (st *Staging) Add(chunk []byte) error {
	d := kv.NewDecoder(chunk)
	for d.More() {
		key, value := d.Bytes(), d.Bytes()
		if !replicable(key, value) {
			return errors.New("the snapshot has a key that is malformed, or is not replicated")
		}
		if err := st.set(key, value); err != nil {
			return err
		}
	}
	return d.Finish()
}

func replicable(key, value []byte) bool {
	if len(key) == 0 {
		return false
	}
	switch key[0] {
	case rowSpace, expirySpace:
		return wellFormed(value)
	case graveSpace:
		return len(key) >= bucketPrefixBytes
	case historySpace:
		return wellFormed(value) && len(key) >= historyShelfBytes+10 && string(key[len(key)-10:len(key)-8]) == "\x00\x01"
	case retrySpace:
		return len(key) == rangePrefixBytes+16
	default:
		return slices.Contains(replicatedSpaces, key[0]) && len(key) >= rangePrefixBytes
	}
}

// Seal completes the tables and syncs them. It makes a checkpoint too, so that Ingest's is short.
func (st *Staging) Seal() error {
	defer st.store.Checkpoint()
	return st.seal()
}

// Discard removes the tables.
func (st *Staging) Discard() {
	_ = st.seal() // only to close the files
	for _, path := range st.paths {
		st.store.check(st.store.files.Remove(path))
	}
}

// Ingest durably replaces a replica's data, state and log with sealed tables.
func (st *Staging) Ingest() {
	// What is buffered must neither land on top of it, nor be lost beneath it.
	st.store.Checkpoint()
	st.ingest()
	st.store.cache.clear()
	st.store.memory.committed()
}
