package eval

import (
	"encoding/binary"
	"slices"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rangestore"
)

// keepEntries changes the entries of local indexes along with a row.
func (m *Machine) keepEntries(batch *rangestore.Batch, key string, old, version rangestore.Version) {
	for i := range m.state.Indexing.Indexes {
		if x := &m.state.Indexing.Indexes[i]; x.local() {
			if before, after := x.termOf(old), x.termOf(version); before != after {
				m.setEntry(batch, x, before, key, rangestore.Version{Revision: version.Revision, Deleted: true})
				m.setEntry(batch, x, after, key, rangestore.Version{Revision: version.Revision})
			}
		}
	}
}

func (m *Machine) setEntry(batch *rangestore.Batch, x *RangeIndex, term kv.Term, key string, version rangestore.Version) {
	if term == "" {
		return
	}
	entry := x.prefix(m.state.Descriptor.ID) + string(term) + kv.UserKey(key)
	old := batch.Get(entry)
	if old.Live() == version.Live() {
		return
	}
	if version.Live() {
		version.Value = []byte(key[:kv.PrefixBytes(key)])
	}
	if batch.Replace(entry, old, version); old.Revision != 0 {
		m.state.History.add(version.Revision)
	}
}

// rowOfEntry returns the term of a local entry and the stored key of its row, given what follows the index's prefix.
func rowOfEntry(entry string, version rangestore.Version) (kv.Term, string) {
	term, userKey := kv.CutTerm(entry)
	return term, string(version.Value) + userKey
}

// reindex builds some entries or, if none is lacking, purges some. The batch must be empty.
func (m *Machine) reindex(batch *rangestore.Batch) {
	n, desc := &m.state.Indexing, &m.state.Descriptor
	if i := slices.IndexFunc(n.Indexes, func(x RangeIndex) bool { return x.lacks(desc.Span) }); i >= 0 {
		n.Indexes = slices.Clone(n.Indexes)
		x := &n.Indexes[i]
		x.Since, x.Built = m.state.Newest, visitSome(batch, kv.Region{Start: x.Built, End: desc.Span.End}, func(key string, row rangestore.Version) {
			m.setEntry(batch, x, x.termOf(row), key, rangestore.Version{Revision: row.Revision})
		})
		return
	}
	if all := kv.LocalEntries(desc.ID); n.Purge != "" {
		n.Purge = visitSome(batch, kv.Region{Start: max(all.Start, n.Purge), End: all.End}, func(entry string, version rangestore.Version) {
			if version.Live() && !belongs(&m.state, entry, version, batch.Get) {
				batch.Overwrite(entry, rangestore.Version{})
			}
		})
		if n.Purge == all.End {
			n.Purge = ""
		}
	}
}

// belongs reports whether a live entry is of an index that the range has, and of a row with that term.
func belongs(state *State, entry string, version rangestore.Version, get func(key string) rangestore.Version) bool {
	entry = entry[len(kv.LocalEntries(0).Start):]
	x := state.Indexing.find(kv.KeyspaceID(binary.BigEndian.Uint32([]byte(entry[:4]))))
	term, key := rowOfEntry(entry[4:], version)
	return x != nil && state.Descriptor.Span.Contains(key) && x.termOf(get(key)) == term
}

// countWrongEntries counts the entries that a range's local indexes lack, or should not have.
func countWrongEntries(view *rangestore.View, state *State) (wrong int64) {
	n, desc := &state.Indexing, &state.Descriptor
	if n.Version == 0 {
		return 0
	}
	lookups := view.Twin()
	defer lookups.Close()
	get := func(key string) rangestore.Version { return lookups.Get(key, 0) }
	for i := range n.Indexes {
		if x := &n.Indexes[i]; x.local() {
			for key, row := range view.Scan(kv.Span{Start: desc.Span.Start, End: x.Built}, 0, false) {
				if term := x.termOf(row); term != "" && !get(x.prefix(desc.ID)+string(term)+kv.UserKey(string(key))).Live() {
					wrong++
				}
			}
		}
	}
	for entry, version := range view.Scan(kv.LocalEntries(desc.ID), 0, false) {
		if version.Live() && (n.Purge == "" || string(entry) < n.Purge) && !belongs(state, string(entry), version, get) {
			wrong++
		}
	}
	return wrong
}
