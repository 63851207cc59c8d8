package kv

import "iter"

// Change is a put or a delete of a user's key, as a watcher sees it.
type Change struct {
	Row
	Deleted bool
	// More is set, by the watcher, if its next change has the same revision.
	More bool
	// Source is set, by the watcher, to which of its regions the key is in.
	Source uint8
}

// Changes is an encoded list of them.
type Changes []byte

// Add appends a change.
func (p Changes) Add(row Row, deleted bool) Changes { return AppendBool(Rows(p).Add(row), deleted) }

// All yields the changes, which share the list's memory. It stops at a malformed one.
func (p Changes) All() iter.Seq[Change] {
	return func(yield func(Change) bool) {
		var change Change
		for d := NewDecoder(p); d.More(); {
			d.row(&change.Row)
			if change.Deleted = d.Bool(); d.failed || !yield(change) {
				return
			}
		}
	}
}
