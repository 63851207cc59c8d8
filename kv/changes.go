package kv

import (
	"encoding/binary"
	"iter"
)

// Change is a put or a delete of a user's key, as a watcher sees it.
type Change struct {
	Row
	Deleted bool
	// More is set, by the watcher, if its next change has the same revision.
	More bool
}

// Changes is an encoded list of them.
type Changes []byte

// Add appends the change of a stored key.
func (p Changes) Add(key string, value []byte, revision Revision, deleted bool) Changes {
	p = AppendBool(AppendBytes(AppendBytes(p, UserKey(key)), value), deleted)
	return binary.BigEndian.AppendUint64(p, uint64(revision))
}

// All yields the changes, which share the list's memory. It stops at a malformed one.
func (p Changes) All() iter.Seq[Change] {
	return func(yield func(Change) bool) {
		for d := NewDecoder(p); d.More(); {
			change := Change{Row: Row{Key: d.Text(), Value: d.Bytes()}, Deleted: d.Bool()}
			revision := d.Take(8)
			if d.failed {
				return
			}
			if change.Revision = Revision(binary.BigEndian.Uint64(revision)); !yield(change) {
				return
			}
		}
	}
}
