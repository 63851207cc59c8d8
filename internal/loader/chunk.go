package loader

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"github.com/rangekv/rangekv/kv"
)

// A chunk or a batch ends with the row that brings it to its bytes. No chunk is begun above flyingBytes.
const (
	batchBytes  = 128 << 10
	chunkBytes  = 2 << 20
	flyingBytes = 8 << 20
)

// shape bounds the rows that are in flight.
type shape struct{ batchRows, chunkRows, chunks int }

var (
	plain = shape{batchRows: 512, chunkRows: 4096, chunks: 4}
	// A row that has a global index takes a read and locks. More would only queue, until they time out.
	indexed = shape{batchRows: 64, chunkRows: 256, chunks: 2}
)

// entry is a row on its way into the cluster.
type entry struct {
	// key is the user's, and in a chunk the stored one.
	key     string
	value   []byte
	expires kv.Revision
	// rows counts this row and the earlier ones of its chunk that it replaces, and line is that of the first of them.
	line, rows int
}

func (e *entry) bytes() int { return len(e.key) + len(e.value) }

func bytesOf(entries []entry) (bytes int) {
	for i := range entries {
		bytes += entries[i].bytes()
	}
	return bytes
}

// chunk is rows that came together, in order of their keys, with only the last for each.
type chunk struct {
	entries []entry
	bytes   int
	// unsettled counts its batches that are in flight.
	unsettled int
}

// newChunk takes over some rows, which are in the order that they came in.
func newChunk(keyspace *kv.Keyspace, rows []entry) *chunk {
	for i := range rows {
		rows[i].key = keyspace.Key(rows[i].key)
	}
	slices.SortFunc(rows, func(a, b entry) int { return cmp.Or(strings.Compare(a.key, b.key), a.line-b.line) })
	kept := rows[:0]
	for _, e := range rows {
		if n := len(kept) - 1; n >= 0 && kept[n].key == e.key {
			e.line, e.rows, kept = kept[n].line, kept[n].rows+1, kept[:n]
		}
		kept = append(kept, e)
	}
	return &chunk{entries: kept, bytes: bytesOf(rows)}
}

func (c *chunk) sharesKeyWith(other *chunk) bool {
	for a, b := c.entries, other.entries; len(a) > 0 && len(b) > 0; {
		switch order := strings.Compare(a[0].key, b[0].key); {
		case order == 0:
			return true
		case order < 0:
			a = a[1:]
		default:
			b = b[1:]
		}
	}
	return false
}

// before returns the first of some sorted entries, and the others that are below a key.
func before(entries []entry, end string) []entry {
	return entries[:max(sort.Search(len(entries), func(i int) bool { return entries[i].key >= end }), 1)]
}

// firstBatch returns as many entries as one transaction is to have.
func (s shape) firstBatch(entries []entry) []entry {
	n := 0
	for bytes := 0; n < min(len(entries), s.batchRows) && bytes < batchBytes; n++ {
		bytes += entries[n].bytes()
	}
	return entries[:n]
}
