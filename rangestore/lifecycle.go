package rangestore

import (
	"iter"
	"math"
	"slices"

	"github.com/rangekv/rangekv/kv"
)

// What the store keeps while replicas come and go.

// MergedAway is the tombstone of a range whose keys are now its left neighbour's.
const MergedAway kv.ReplicaID = math.MaxUint64

// SetTombstone records that no replica of a range up to an ID may be here again.
func (b *Batch) SetTombstone(id kv.RangeID, replica kv.ReplicaID) {
	b.set(rangeKey(nil, tombstoneSpace, id), kv.AppendUint(nil, replica))
}

// Tombstones yields the tombstone of each range that has one.
func (v *View) Tombstones() iter.Seq2[kv.RangeID, kv.ReplicaID] {
	return func(yield func(kv.RangeID, kv.ReplicaID) bool) {
		for key, value := range v.walk(wholeSpace(tombstoneSpace), false) {
			d := kv.NewDecoder(value)
			replica := kv.ReplicaID(d.Uint())
			if v.store.check(d.Finish()); !yield(rangeOf(key), replica) {
				return
			}
		}
	}
}

// clearUsed spares the engine a range deletion for each part that is empty
// anyway. Nothing may be writing to the parts, this batch included.
func (b *Batch) clearUsed(parts func(*View) []bounds) {
	view := b.store.Checkpointed()
	defer view.Close()
	for _, part := range parts(view) {
		if view.first(part) != nil {
			b.clear(part)
		}
	}
}

// ClearSpan removes a span's keys and their history.
func (b *Batch) ClearSpan(span kv.Span) {
	b.clearUsed(func(v *View) []bounds { return v.spanParts(span) })
	b.clearsRows = true
}

// ClearRecords removes all that a range has besides its span and its hard state.
func (b *Batch) ClearRecords(id kv.RangeID) {
	b.clearUsed(func(v *View) []bounds {
		entries := v.entryParts(id)
		b.clearsRows = b.clearsRows || len(entries) > 0
		return append(entries, rangeParts(listSpaces, id)...)
	})
	for _, space := range singleSpaces {
		b.delete(rangeKey(nil, space, id))
	}
}

// DeleteHardState removes a replica's hard state, which only a tombstone makes safe.
func (b *Batch) DeleteHardState(id kv.RangeID) { b.delete(rangeKey(nil, voteSpace, id)) }

// SetCatchUp stores the record of an entry in a range's catch-up log.
func (b *Batch) SetCatchUp(id kv.RangeID, index uint64, record []byte) {
	b.key = indexedKey(b.key[:0], catchUpSpace, id, index)
	b.set(b.key, record)
}

// ClearCatchUp removes a range's catch-up log.
func (b *Batch) ClearCatchUp(id kv.RangeID) { b.clear(rangeBounds(catchUpSpace, id)) }

// CatchUp yields the records of a range's catch-up log after an index.
func (v *View) CatchUp(id kv.RangeID, after uint64) iter.Seq[[]byte] {
	return v.values(bounds{indexedKey(nil, catchUpSpace, id, after+1), rangeKey(nil, catchUpSpace, id+1)})
}

// SetShadow stores how far a child that is being placed here has come.
func (b *Batch) SetShadow(id kv.RangeID, shadow []byte) {
	b.set(rangeKey(nil, shadowSpace, id), shadow)
}

// DeleteShadow undoes SetShadow.
func (b *Batch) DeleteShadow(id kv.RangeID) { b.delete(rangeKey(nil, shadowSpace, id)) }

// Shadows yields what SetShadow has stored.
func (v *View) Shadows() iter.Seq[[]byte] { return v.values(wholeSpace(shadowSpace)) }

// Holdings yields, perhaps more than once, each range of which the store has a
// log, a catch-up log, retry records, transactions, a shadow or a state.
func (v *View) Holdings(yield func(kv.RangeID) bool) {
	for _, space := range slices.Concat(listSpaces, singleSpaces) {
		rest := wholeSpace(space)
		for it := v.first(rest); it != nil; it = v.first(rest) {
			id := rangeOf(it.Key())
			if rest.low = rangeKey(nil, space, id+1); !yield(id) {
				return
			}
		}
	}
}
