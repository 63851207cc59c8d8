package kv

import (
	"encoding/binary"
	"iter"
)

// Row is a user's key with one version of its value. In a listing, one with no
// revision stands for all the keys that begin with its own.
type Row struct {
	Key      string
	Value    []byte
	Revision Revision
	// Stripes, unless zero, is how many the key has, and means that Value and Revision lack theirs.
	Stripes uint8
	// Expires, unless zero, is the cluster time at which the key is deleted. Only a scan with Expiries sets it.
	Expires Revision
}

// Rows is an encoded page of a scan.
type Rows []byte

// expiryFollows is a bit beside a row's count of stripes, so that a row with no expiry pays nothing.
const expiryFollows = 0x80

// Add appends a row.
func (p Rows) Add(row Row) Rows { return row.Append(p) }

// Append encodes the row.
func (row *Row) Append(p Rows) Rows {
	p = AppendBytes(AppendBytes(p, row.Key), row.Value)
	if p = binary.BigEndian.AppendUint64(p, uint64(row.Revision)); row.Expires == 0 {
		return append(p, row.Stripes)
	}
	return AppendUint(append(p, row.Stripes|expiryFollows), row.Expires)
}

func (d *Decoder) row(row *Row) {
	row.Key, row.Value, row.Expires = d.Text(), d.Bytes(), 0
	if end := d.Take(9); !d.failed {
		row.Revision, row.Stripes = Revision(binary.BigEndian.Uint64(end)), end[8]&^expiryFollows
		if end[8]&expiryFollows != 0 {
			row.Expires = Revision(d.Uint())
		}
	}
}

// All yields the rows, which share the page's memory. It stops at a malformed one.
func (p Rows) All() iter.Seq[Row] {
	return func(yield func(Row) bool) {
		var row Row
		for d := NewDecoder(p); d.More(); {
			if d.row(&row); d.failed || !yield(row) {
				return
			}
		}
	}
}
