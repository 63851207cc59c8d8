package rangestore

import (
	"sync/atomic"
	"unsafe"

	"github.com/cespare/xxhash/v2"
)

const (
	// bytesPerSlot sizes the table from the budget.
	bytesPerSlot = 512
	// maxCachedBytes bounds a cached key and value. For larger ones, finding
	// them in the engine is the smaller part of the cost.
	maxCachedBytes = 16 << 10
	cachedOverhead = int64(unsafe.Sizeof(cachedRow{}))
)

// rowCache has the newest versions of recently used keys. Finding a key in the
// engine costs ten times as much, and every write needs the version it replaces.
//
// A key has one slot, and there are no locks. A batch stores a new row there
// after each commit that changes the key. A reader that misses may fill the slot
// only if it is unchanged since before the reader's view was pinned, so it
// cannot put back what a write has replaced.
type rowCache struct {
	slots []atomic.Pointer[cachedRow]
	// generation rises, voiding every row, when keys change other than one by one.
	generation atomic.Uint64
	bytes      atomic.Int64
	budget     int64
}

// cachedRow is never modified. With no key, it only marks that its slot has changed.
type cachedRow struct {
	key        string
	version    Version
	generation uint64
}

func (r *cachedRow) size() int64 {
	if r == nil {
		return 0
	}
	return cachedOverhead + int64(len(r.key)+len(r.version.Value))
}

// Miss is a key that the cache lacks, and the state of its slot at the time.
type Miss struct {
	slot       *atomic.Pointer[cachedRow]
	seen       *cachedRow
	generation uint64
}

func (c *rowCache) init(budget int64) {
	c.slots, c.budget = make([]atomic.Pointer[cachedRow], max(budget/bytesPerSlot, 1)), budget
}

func (c *rowCache) slot(key string) *atomic.Pointer[cachedRow] {
	return &c.slots[xxhash.Sum64String(key)%uint64(len(c.slots))]
}

// row copies a key and version into one allocation, if there is room for them.
func (c *rowCache) row(key string, version Version, generation uint64) *cachedRow {
	size := len(key) + len(version.Value)
	if size > maxCachedBytes || c.bytes.Load() > c.budget {
		return &cachedRow{}
	}
	memory := append(append(make([]byte, 0, size), key...), version.Value...)
	version.Value = memory[len(key):]
	return &cachedRow{key: unsafe.String(unsafe.SliceData(memory), len(key)), version: version, generation: generation}
}

func (c *rowCache) wrote(key string, version Version) {
	row := c.row(key, version, c.generation.Load())
	c.bytes.Add(row.size() - c.slot(key).Swap(row).size())
}

// Cached returns a key's newest version, which must not be modified, if it is in
// memory. Otherwise it returns a Miss for Fill.
func (s *Store) Cached(key string) (Version, Miss, bool) {
	miss := Miss{slot: s.rows.slot(key), generation: s.rows.generation.Load()}
	if miss.seen = miss.slot.Load(); miss.seen != nil && miss.seen.key == key && miss.seen.generation == miss.generation {
		return miss.seen.version, Miss{}, true
	}
	return Version{}, miss, false
}

// Fill returns a key's newest version, and keeps it for Cached. The view must
// have been pinned after the miss.
func (v *View) Fill(key string, miss Miss) Version {
	c, version := &v.store.rows, v.Get(key, 0)
	if row := c.row(key, version, miss.generation); miss.slot.CompareAndSwap(miss.seen, row) {
		c.bytes.Add(row.size() - miss.seen.size())
	}
	return version
}
