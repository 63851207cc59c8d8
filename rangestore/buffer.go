package rangestore

import (
	"math"
	"slices"
	"sort"
	"sync"

	"github.com/tidwall/btree"

	"github.com/rangekv/rangekv/kv"
)

// changeOverhead is about the memory that a buffered change takes besides its bytes.
const changeOverhead = 96

// buffer holds what has been committed since a checkpoint began. A hot key's
// row then reaches the engine once, in order with its neighbours, and most log
// entries and retry records never do.
//
// Store.mu guards it.
type buffer struct {
	// generation numbers it, and the journal's records that it holds.
	generation uint64
	rows       rowTable
	// added has the rows in the order that they came.
	added []*row
	index rowIndex
	// records are all other changes, by engine key. They come after cleared.
	records map[string]record
	cleared []bounds
	logs    map[kv.RangeID]*logChanges
	// oldest is the first bucket that it has history or graves of.
	oldest Bucket
	// bytes counts its memory, and journaled its part of the journal.
	bytes, journaled int
}

func newBuffer(generation uint64, rows int) *buffer {
	return &buffer{
		generation: generation, rows: newRowTable(rows), records: map[string]record{},
		logs: map[kv.RangeID]*logChanges{}, oldest: math.MaxUint32,
	}
}

func (b *buffer) empty() bool { return b.bytes == 0 && b.journaled == 0 }

type record struct {
	// The engine stores value and then tail.
	value, tail []byte
	deleted     bool
	// fresh is set if nothing older has the key, so that deleting it leaves no trace.
	fresh bool
}

func (b *buffer) setRecord(key string, r record) {
	old, had := b.records[key]
	if had {
		b.bytes -= changeOverhead + len(key) + len(old.value)
		r.fresh = old.fresh
	}
	if r.deleted && r.fresh {
		delete(b.records, key)
		return
	}
	b.records[key] = r
	b.bytes += changeOverhead + len(key) + len(r.value)
}

// clear removes a part of the engine, of which the buffer has no rows, history or logs.
func (b *buffer) clear(part bounds) {
	b.cleared, b.bytes = append(b.cleared, part), b.bytes+changeOverhead
	if part.low[0] == historySpace {
		return
	}
	for key := range b.records {
		if string(part.low) <= key && key < string(part.high) {
			delete(b.records, key)
		}
	}
}

// row is the writes to one key, oldest first.
type row struct {
	key string
	// base is the version that the first write replaced.
	base   Version
	writes []write
	first  [1]write
}

type write struct {
	Version
	// commit numbers the batch that made it. Historic is set if it keeps what it replaced.
	commit   uint64
	historic bool
}

func (r *row) newest() Version { return r.writes[len(r.writes)-1].Version }

// replaced returns the version that the ith write took the place of.
func (r *row) replaced(i int) Version {
	version := r.base
	if i > 0 {
		version = r.writes[i-1].Version
	}
	version.Lock = 0
	return version
}

// at returns the version as of a commit and a revision, or false if the row had no write at that commit.
// If all its writes are after the revision, the version is the oldest that the row knows, which may be too.
func (r *row) at(commit uint64, at kv.Revision) (Version, bool) {
	seen := r.writes[:sort.Search(len(r.writes), func(i int) bool { return r.writes[i].commit > commit })]
	if len(seen) == 0 {
		return Version{}, false
	}
	version := r.replaced(sort.Search(len(seen), func(i int) bool { return at != 0 && seen[i].Revision > at }))
	version.Lock = seen[len(seen)-1].Lock
	return version, true
}

func (b *buffer) addWrite(w *rowWrite, commit uint64) {
	hash := rowHash(w.key)
	slot := b.rows.find(hash, w.key)
	r := slot.row
	if r == nil {
		r = &row{key: w.key, base: w.old}
		r.writes, *slot, b.added = r.first[:0], rowSlot{hash, r}, append(b.added, r)
		b.rows = b.rows.withRoom(len(b.added))
		b.bytes += changeOverhead + len(w.old.Value)
	}
	r.writes = append(r.writes, write{Version: w.version, commit: commit, historic: w.historic})
	if b.bytes += changeOverhead + len(w.key); w.version.Revision != w.old.Revision {
		b.bytes += len(w.version.Value) // a change of lock shares the old value
	}
	if w.historic {
		b.oldest = min(b.oldest, BucketOf(w.version.Revision))
	}
}

// rowIndex has a buffer's rows in order. Scans build it as they need it, so
// writes do not pay for it, and a follower has none.
type rowIndex struct {
	mu      sync.Mutex
	sorted  btree.Map[string, *row]
	indexed int
}

// next appends the first rows of a span, up to the capacity of rows. Added is the buffer's, as of some time.
func (x *rowIndex) next(rows, added []*row, span kv.Span, reverse bool) []*row {
	x.mu.Lock()
	defer x.mu.Unlock()
	for ; x.indexed < len(added); x.indexed++ {
		x.sorted.Set(added[x.indexed].key, added[x.indexed])
	}
	take := func(key string, r *row) bool {
		if span.Contains(key) {
			rows = append(rows, r)
		} else if !reverse || key != span.End {
			return false
		}
		return len(rows) < cap(rows)
	}
	if reverse {
		x.sorted.Descend(span.End, take)
	} else {
		x.sorted.Ascend(span.Start, take)
	}
	return rows
}

// buffers returns those that the engine may lack, newest first. The caller holds mu.
func (s *Store) buffers() []*buffer {
	if s.frozen == nil {
		return []*buffer{s.active}
	}
	return []*buffer{s.active, s.frozen}
}

// anyBuffer reports whether a buffer that the engine may lack meets a condition.
func (s *Store) anyBuffer(meets func(*buffer) bool) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.ContainsFunc(s.buffers(), meets)
}
