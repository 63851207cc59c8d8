package salvage

import (
	"bytes"
	"iter"

	"github.com/tidwall/btree"

	"github.com/rangekv/rangekv/internal/access"
	"github.com/rangekv/rangekv/kv"
)

// pageBytes bounds the keys that are held for each partition. Values are read one at a time.
const pageBytes = 8 << 10

// cursor is what is left of one partition.
type cursor struct {
	page []string
	rest kv.Span
}

// Rows yields what is left of a user's keyspace, in order of key, with each striped counter summed.
func (r *Remains) Rows(keyspace *kv.Keyspace) iter.Seq[kv.Row] {
	return func(yield func(kv.Row) bool) {
		var byNextKey btree.Map[string, *cursor]
		file := func(c *cursor) {
			if len(c.page) == 0 {
				r.turnPage(c)
			}
			if len(c.page) > 0 {
				byNextKey.Set(kv.UserKey(c.page[0]), c)
			}
		}
		for partition := range keyspace.Partitions() {
			span := keyspace.ID.Span("", "")
			if keyspace.ID.Class().Partitioned() {
				span = keyspace.ID.PartitionSpan(partition, "", "")
			}
			file(&cursor{rest: span})
		}
		for byNextKey.Len() > 0 {
			_, c, _ := byNextKey.PopMin()
			if row := r.row(c.page[0]); row.Revision != 0 && !yield(access.Whole(keyspace.ID, row, r.row)) {
				return
			}
			c.page = c.page[1:]
			file(c)
		}
	}
}

// turnPage reads the next stored keys, live or not.
func (r *Remains) turnPage(c *cursor) {
	size := 0
	for span, s := range r.sources.Overlapping(c.rest) {
		if span = span.Intersect(c.rest); span.Empty() {
			continue
		}
		for key := range s.on.view.Scan(span, 0, false) {
			if size >= pageBytes {
				c.rest.Start = string(key)
				return
			}
			c.page, size = append(c.page, string(key)), size+len(key)
		}
	}
	c.rest.Start = c.rest.End
}

// row returns that of a stored key, or zero if it has none.
func (r *Remains) row(key string) kv.Row {
	s, ok := r.sources.Find(kv.Point{Key: key})
	if !ok {
		return kv.Row{}
	}
	version := s.state.Erasures.Mask(key, s.on.view.Get(key, 0), 0)
	if !version.Live() {
		return kv.Row{}
	}
	row := version.Row(kv.UserKey(key))
	row.Value, row.Expires = bytes.Clone(row.Value), version.Expires
	return row
}
