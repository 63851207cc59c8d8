package eval

import (
	"encoding/binary"
	"slices"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rangestore"
)

// Indexing is what a range knows of its keyspace's indexes. It keeps the entries
// of local ones itself, as rows under kv.LocalEntries. A split or a merge moves
// none: the range that gains keys builds theirs afresh, and reads its rows meanwhile.
type Indexing struct {
	Version uint64
	Closed  bool
	// Indexes is replaced and never modified.
	Indexes []RangeIndex
	// Purge, unless empty, is where to go on looking for entries that no longer belong.
	Purge string
	// Orphaned is the last revision at which rows went and left their entries in a global index.
	Orphaned kv.Revision
}

// RangeIndex is an index in one range.
type RangeIndex struct {
	kv.IndexedField
	// A local one has the entries of the keys before Built, for reads from Since on.
	Built string
	Since kv.Revision
}

func (x *RangeIndex) local() bool { return x.ID.Class() == kv.LocalIndex }

func (x *RangeIndex) lacks(span kv.Span) bool { return x.local() && x.Built < span.End }

// prefix returns what the index's entries in a range begin with.
func (x *RangeIndex) prefix(id kv.RangeID) string {
	return kv.LocalEntries(id).Start + string(binary.BigEndian.AppendUint32(nil, uint32(x.ID)))
}

func (x *RangeIndex) termOf(version rangestore.Version) kv.Term {
	if !version.Live() {
		return ""
	}
	return x.Field.Of(version.Value)
}

// fromTheStart is a Purge that is before every entry.
const fromTheStart = "\x00"

// Building reports whether a local index lacks the entries of some of a span.
func (n *Indexing) Building(span kv.Span) bool {
	return slices.ContainsFunc(n.Indexes, func(x RangeIndex) bool { return x.lacks(span) })
}

func (n *Indexing) hasGlobal() bool {
	return slices.ContainsFunc(n.Indexes, func(x RangeIndex) bool { return !x.local() })
}

// find returns an index, or nil.
func (n *Indexing) find(id kv.KeyspaceID) *RangeIndex {
	if i := slices.IndexFunc(n.Indexes, func(x RangeIndex) bool { return x.ID == id }); i >= 0 {
		return &n.Indexes[i]
	}
	return nil
}

func (n *Indexing) adopt(schema kv.Schema, span kv.Span) {
	if schema.Version <= n.Version {
		return
	}
	next := Indexing{Version: schema.Version, Closed: schema.Closed, Purge: n.Purge, Orphaned: n.Orphaned}
	for _, field := range schema.Indexes {
		index := RangeIndex{IndexedField: field, Built: span.Start}
		if old := n.find(field.ID); old != nil {
			index = *old
		}
		next.Indexes = append(next.Indexes, index)
	}
	if slices.ContainsFunc(n.Indexes, func(x RangeIndex) bool { return x.local() && next.find(x.ID) == nil }) {
		next.Purge = fromTheStart
	}
	*n = next
}

// divide ends the range at a boundary, and returns the indexing of the child.
func (n *Indexing) divide(boundary string) (child Indexing) {
	child = *n
	n.Indexes, child.Indexes, child.Purge = slices.Clone(n.Indexes), slices.Clone(n.Indexes), ""
	for i := range n.Indexes {
		if x := &n.Indexes[i]; x.local() {
			x.Built, child.Indexes[i].Built, n.Purge = min(x.Built, boundary), boundary, fromTheStart
		}
	}
	return child
}

// absorb follows a merge, after which the range has a span.
func (n *Indexing) absorb(right *Indexing, span kv.Span) {
	schema := kv.Schema{Version: right.Version, Closed: right.Closed}
	for _, x := range right.Indexes {
		schema.Indexes = append(schema.Indexes, x.IndexedField)
	}
	n.adopt(schema, span)
	n.Orphaned = max(n.Orphaned, right.Orphaned)
}

func (n *Indexing) append(b []byte) []byte {
	b = kv.AppendCount(kv.AppendUint(kv.AppendBytes(kv.AppendBool(kv.AppendUint(b, n.Version), n.Closed), n.Purge), n.Orphaned), len(n.Indexes))
	for _, x := range n.Indexes {
		b = kv.AppendUint(kv.AppendBytes(kv.AppendBytes(kv.AppendUint(b, x.ID), x.Field), x.Built), x.Since)
	}
	return b
}

func decodeIndexing(d *kv.Decoder) Indexing {
	n := Indexing{Version: d.Uint(), Closed: d.Bool(), Purge: d.OwnedText(), Orphaned: kv.Revision(d.Uint())}
	for left := d.Count(); left > 0 && !d.Failed(); left-- {
		n.Indexes = append(n.Indexes, RangeIndex{
			ID: kv.KeyspaceID(d.Uint()), Field: kv.Field(d.OwnedText()), Built: d.OwnedText(), Since: kv.Revision(d.Uint()),
		})
	}
	return n
}
