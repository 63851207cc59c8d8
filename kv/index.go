package kv

import (
	"cmp"
	"encoding/binary"
	"slices"
)

// MaxIndexes bounds those of a keyspace.
const MaxIndexes = 16

// IndexSpec is what a user chooses about a secondary index.
type IndexSpec struct {
	Keyspace string `json:"keyspace"`
	Name     string `json:"name"`
	Field    Field  `json:"field"`
	Local    bool   `json:"local"`
	Unique   bool   `json:"unique"`
}

// Check refuses an index that cannot be created.
func (s IndexSpec) Check() error {
	if err := checkName("an index", s.Name); err != nil {
		return err
	}
	if s.Local && s.Unique {
		return Errorf(Invalid, "a local index cannot be unique, since each range sees only its own keys: choose local, unique or neither")
	}
	return s.Field.check()
}

// IndexState is how far an index has come.
type IndexState string

// The states of an index. Writers keep it up in all of them but IndexFailed.
const (
	IndexBuilding IndexState = "building"
	IndexReady    IndexState = "ready"
	// IndexFailing is on its way to IndexFailed, and IndexDropping out of the catalog.
	IndexFailing  IndexState = "failing"
	IndexFailed   IndexState = "failed"
	IndexDropping IndexState = "dropping"
)

// Index is a secondary index.
type Index struct {
	IndexSpec
	// ID is of the class LocalIndex, or else is the keyspace that has its entries.
	ID    KeyspaceID `json:"id"`
	State IndexState `json:"state"`
	// Built is the stored key up to which a global index has been built, and Rows counts those before it.
	Built Key   `json:"built,omitempty"`
	Rows  int64 `json:"rows,omitempty"`
	// Failure is why it could not be built.
	Failure string `json:"failure,omitempty"`
	// Scrubbed is a revision up to which the entries of expired and erased rows are gone.
	Scrubbed Revision `json:"scrubbed,omitempty"`
}

// Wanted reports whether ranges are to insist on the index.
func (x *Index) Wanted() bool { return x.State == IndexBuilding || x.State == IndexReady }

// NeedsScrub reports whether a global index may have entries that have outlived their rows, given when its
// ranges last left any. They do not know of those that they left before they heard of the index.
func (x *Index) NeedsScrub(orphaned Revision) bool { return x.Scrubbed == 0 || x.Scrubbed < orphaned }

// Kept reports whether writers keep entries of it, in a keyspace of its own.
func (x *Index) Kept() bool { return !x.Local && x.State != IndexFailed }

// Entry returns the stored key and the value of a global index's entry for a user's key.
func (x *Index) Entry(term Term, userKey string) (key string, value []byte) {
	if x.Unique {
		return x.ID.Key(string(term)), []byte(userKey)
	}
	return x.ID.Key(string(term) + userKey), nil
}

// Seal returns the stored key that exists while a global index is complete. No term begins as it does.
func (x *Index) Seal() string { return x.ID.Key(sealKey) }

const sealKey = "\xff"

// Entries returns where a global index keeps the entries within some bounds.
func (x *Index) Entries(bounds Sieve) Span {
	return x.ID.Span(bounds.Low, cmp.Or(bounds.High, sealKey))
}

// ReadEntry undoes Entry, given the row as a scan returns it.
func (x *Index) ReadEntry(entry Row) (term Term, userKey string) {
	if term, userKey = CutTerm(entry.Key); x.Unique {
		userKey = string(entry.Value)
	}
	return term, userKey
}

// Index returns the keyspace's index with a name, or an error that says how to create it.
func (k *Keyspace) Index(name string) (*Index, error) {
	i := slices.IndexFunc(k.Indexes, func(x Index) bool { return x.Name == name })
	if i < 0 {
		return nil, Errorf(NoIndex, "the keyspace %s has no index named %.80q: create it with 'rangekv index create'", k.Name, name)
	}
	return &k.Indexes[i], nil
}

// KeepsEntries reports whether writes may have to change a global index.
func (k *Keyspace) KeepsEntries() bool {
	for i := range k.Indexes {
		if k.Indexes[i].Kept() {
			return true
		}
	}
	return false
}

// Tending tells the system range how far the work on a keyspace has come.
type Tending struct {
	Keyspace KeyspaceID `json:"keyspace"`
	// Index is as it now stands. With no State it is gone, and with no ID the keyspace is.
	Index Index `json:"index"`
	// From is the state that it was in. A report about any other changes nothing.
	From IndexState `json:"from"`
}

// Schema is the indexes that a keyspace's ranges are to keep, or to insist on.
type Schema struct {
	Version uint64
	Indexes []IndexedField
	// Closed ranges take no more writes, since their keyspace is being dropped.
	Closed bool
}

// IndexedField is what a range knows of an index.
type IndexedField struct {
	ID    KeyspaceID
	Field Field
}

// Schema returns what the keyspace's ranges are to have.
func (k *Keyspace) Schema() Schema {
	schema := Schema{Version: k.SchemaVersion, Closed: k.Dropped}
	for _, x := range k.Indexes {
		if x.Wanted() {
			schema.Indexes = append(schema.Indexes, IndexedField{ID: x.ID, Field: x.Field})
		}
	}
	return schema
}

// Append encodes the schema.
func (s Schema) Append(b []byte) []byte {
	b = AppendCount(AppendBool(AppendUint(b, s.Version), s.Closed), len(s.Indexes))
	for _, x := range s.Indexes {
		b = AppendBytes(AppendUint(b, x.ID), x.Field)
	}
	return b
}

// Schema reads a schema that outlives the input.
func (d *Decoder) Schema() Schema {
	s := Schema{Version: d.Uint(), Closed: d.Bool()}
	for n := d.Count(); n > 0 && !d.failed; n-- {
		if s.Indexes = append(s.Indexes, IndexedField{ID: KeyspaceID(d.Uint()), Field: Field(d.OwnedText())}); len(s.Indexes) > MaxIndexes {
			d.Fail()
		}
	}
	return s
}

// Cover returns the step by which a transaction says that it also changes a
// global index, as a row's term goes from one to another. Either may be none.
func Cover(index KeyspaceID, key string, old, next Term) Step {
	return Step{Op: OpCover, Key: key, Delta: int64(index), Value: append(AppendBytes(nil, old), next...)}
}

// LocalEntries returns where a range keeps the entries of its local indexes. Each
// is an index's ID, a term and a user's key, and its value is that key's prefix.
func LocalEntries(id RangeID) Span {
	at := func(id RangeID) string {
		return LocalIndex.ID(0).Key(string(binary.BigEndian.AppendUint64(nil, uint64(id))))
	}
	return Span{Start: at(id), End: at(id + 1)}
}
