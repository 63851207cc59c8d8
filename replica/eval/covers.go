package eval

import (
	"bytes"
	"slices"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rangestore"
)

// Stripes and the entries of global indexes are in other ranges, so the caller's
// transaction must change them. A range refuses a write that leaves that out, and
// so a caller whose catalog is stale can do no harm.

// needsCover reports whether a plain write must be a transaction instead.
func (m *Machine) needsCover(w *kv.Request, old rangestore.Version) bool {
	if old.Stripes > 0 {
		return w.Op != kv.OpIncr || w.Flags&kv.IfRevision != 0
	}
	next := rangestore.Version{Revision: 1, Value: w.Value, Deleted: w.Op != kv.OpPut}
	return w.Op != kv.OpIncr && slices.ContainsFunc(m.state.Indexing.Indexes, func(x RangeIndex) bool {
		return !x.local() && x.termOf(old) != x.termOf(next)
	})
}

// missesStripes reports whether a step would overlook a counter's stripes.
func (m *Machine) missesStripes(batch *rangestore.Batch, step *kv.Step) bool {
	switch {
	case m.state.Usage.Striped == 0 || step.Flags&kv.Covered != 0:
		return false
	case step.Op == kv.OpPut, step.Op == kv.OpDelete, step.Op == kv.OpCheck && step.Revision != 0:
		return m.newest(batch, step.Key).Stripes > 0
	}
	return step.Op == kv.OpErase
}

// missesEntries reports whether a transaction's effects change a term that it has no kv.Cover for.
func (m *Machine) missesEntries(batch *rangestore.Batch, steps, effects []kv.Step) bool {
	if !m.state.Indexing.hasGlobal() {
		return false
	}
	type covered struct {
		key   string
		index int64
	}
	covers := map[covered][]byte{}
	for i := range steps {
		if s := &steps[i]; s.Op == kv.OpCover {
			covers[covered{s.Key, s.Delta}] = s.Value
		}
	}
	return slices.ContainsFunc(effects, func(effect kv.Step) bool {
		old, next := m.newest(batch, effect.Key), rangestore.Version{Revision: 1, Value: effect.Value, Deleted: effect.Op == kv.OpDelete}
		return effect.Op != 0 && slices.ContainsFunc(m.state.Indexing.Indexes, func(x RangeIndex) bool {
			if x.local() {
				return false
			}
			before, after := x.termOf(old), x.termOf(next)
			cover, given := covers[covered{effect.Key, int64(x.ID)}]
			return (given || before != after) && !bytes.Equal(cover, kv.Cover(x.ID, effect.Key, before, after).Value)
		})
	})
}

// orphan notes that rows have gone, by expiry or with a span, and left any entries of global indexes.
func (m *Machine) orphan(revision kv.Revision) {
	if n := &m.state.Indexing; n.hasGlobal() {
		n.Orphaned = max(n.Orphaned, revision)
	}
}
