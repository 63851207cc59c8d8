package rangestore

import (
	"encoding/binary"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/cespare/xxhash/v2"
)

const (
	// maxCachedBytes bounds a cached key and value. For larger ones, finding
	// them in the engine is the smaller part of the cost.
	maxCachedBytes = 16 << 10
	// cachedOverhead is about what a row takes in its table.
	cachedOverhead = 80
	// New rows that no one has read are kept only while the cache is this many
	// times under its budget, so that a bulk load displaces nothing.
	unreadDivisor = 16
	cacheShards   = 32
	// A shard has a set for every rowsPerSet rows, so that few sets overflow.
	setSlots, rowsPerSet = 8, 3
)

// rowCache has the engine's versions of recently used keys. Finding a key in the engine
// costs ten times as much, and every write needs the version it replaces.
// Readers take no lock, so that the processor can look many keys up at once.
type rowCache [cacheShards]cacheShard

type cacheShard struct {
	sets atomic.Pointer[[]cacheSet]
	// changes rises after the engine changes one of the shard's keys. A reader
	// fills a row only if it has not, so it cannot put back what was replaced.
	changes atomic.Uint64

	// mu is held to change any field.
	mu                  sync.Mutex
	rows, bytes, budget int
	// hand is the next slot to consider for eviction.
	hand int
}

// cacheSet is the slots that one hash may be in.
type cacheSet struct {
	// tags are hashes, with flags in place of the bits that chose the shard. Zero is a free slot.
	tags [setSlots]atomic.Uint64
	rows [setSlots]atomic.Pointer[cachedRow]
}

const (
	takenFlag = 1 << iota
	// usedFlag spares a row one eviction.
	usedFlag
)

func tagOf(hash uint64) uint64 { return hash&^(cacheShards-1) | takenFlag }

// cachedRow is the lengths of a key and its version, which follow it in the
// same allocation. None of it is ever modified.
type cachedRow [4]byte

func newCachedRow(key string, version Version) *cachedRow {
	data := make([]byte, len(cachedRow{}), len(cachedRow{})+len(key)+version.size())
	binary.LittleEndian.PutUint16(data, uint16(len(key)))
	binary.LittleEndian.PutUint16(data[2:], uint16(version.size()))
	return (*cachedRow)(version.Append(append(data, key...)))
}

func (r *cachedRow) parts() (key, version []byte) {
	keyEnd := len(r) + int(binary.LittleEndian.Uint16(r[:]))
	data := unsafe.Slice(&r[0], keyEnd+int(binary.LittleEndian.Uint16(r[2:])))
	return data[len(r):keyEnd], data[keyEnd:]
}

func (r *cachedRow) cost() int {
	key, version := r.parts()
	return cachedOverhead + len(key) + len(version)
}

// Miss is a key that is not in memory, and the state of the store at the time.
type Miss struct {
	hash, changes, checkpoints uint64
}

func (c *rowCache) init(budget int64) {
	for i := range c {
		c[i].budget = int(budget) / len(c)
	}
	c.clear()
}

// clear is for when the engine's keys change other than one by one.
func (c *rowCache) clear() {
	for i := range c {
		shard := &c[i]
		shard.mu.Lock()
		shard.sets.Store(new(make([]cacheSet, 1)))
		shard.changes.Add(1)
		shard.rows, shard.bytes = 0, 0
		shard.mu.Unlock()
	}
}

func (c *rowCache) shard(hash uint64) *cacheShard { return &c[hash%cacheShards] }

func (c *cacheShard) set(hash uint64) *cacheSet { return setOf(*c.sets.Load(), hash) }

func setOf(sets []cacheSet, hash uint64) *cacheSet { return &sets[hash>>32&uint64(len(sets)-1)] }

// find returns the slot that has a tag, or -1.
func (s *cacheSet) find(tag uint64) int {
	for i := range s.tags {
		if s.tags[i].Load()&^usedFlag == tag {
			return i
		}
	}
	return -1
}

// get returns a key's version, if it is cached.
func (c *cacheShard) get(hash uint64, key string) (Version, bool) {
	set, tag := c.set(hash), tagOf(hash)
	i := set.find(tag)
	if i < 0 {
		return Version{}, false
	}
	row := set.rows[i].Load() // the slot may have been freed or reused since
	if row == nil {
		return Version{}, false
	}
	if set.tags[i].Load() == tag {
		set.tags[i].CompareAndSwap(tag, tag|usedFlag)
	}
	if found, version := row.parts(); string(found) == key {
		return decodeVersion(version), true
	}
	return Version{}, false
}

func (c *cacheShard) free(set *cacheSet, i int) {
	set.tags[i].Store(0)
	c.rows, c.bytes = c.rows-1, c.bytes-set.rows[i].Swap(nil).cost()
}

func (c *cacheShard) put(hash uint64, key string, version Version) {
	set, tag := c.set(hash), tagOf(hash)
	i := set.find(tag)
	if len(key)+version.size() > maxCachedBytes {
		if i >= 0 {
			c.free(set, i)
		}
		return
	}
	if i < 0 {
		if i = set.find(0); i < 0 {
			i = int(hash / cacheShards % setSlots)
			c.free(set, i)
		}
		set.tags[i].Store(tag)
		c.rows++
	}
	row := newCachedRow(key, version)
	if old := set.rows[i].Swap(row); old != nil {
		c.bytes -= old.cost()
	}
	c.bytes += row.cost()
	c.evict()
	c.grow()
}

func (c *cacheShard) evict() {
	for sets := *c.sets.Load(); c.bytes > c.budget; c.hand++ {
		c.hand %= len(sets) * setSlots
		set, i := &sets[c.hand/setSlots], c.hand%setSlots
		if set.tags[i].And(^uint64(usedFlag))&(takenFlag|usedFlag) == takenFlag {
			c.free(set, i)
		}
	}
}

func (c *cacheShard) grow() {
	old := *c.sets.Load()
	if c.rows <= rowsPerSet*len(old) {
		return
	}
	sets := make([]cacheSet, 2*len(old))
	for n := range old {
		for i := range setSlots {
			if tag := old[n].tags[i].Load(); tag != 0 {
				set := setOf(sets, tag)
				free := set.find(0) // each new set takes from only one old one
				set.tags[free].Store(tag)
				set.rows[free].Store(old[n].rows[i].Load())
			}
		}
	}
	c.sets.Store(&sets)
}

// follow takes the rows that a checkpoint has put into the engine.
func (c *rowCache) follow(rows []*row) {
	touchSet := func(r *row) byte { return c.touchSet(xxhash.Sum64String(r.key)) }
	touchOld := func(r *row) byte { return c.touchCached(xxhash.Sum64String(r.key)) }
	for r := range prefetched(rows, touchRow, touchNewest, touchSet, touchOld) {
		c.wrote(r.key, r.newest(), r.base.Revision != 0)
	}
}

func (c *rowCache) wrote(key string, version Version, overwritten bool) {
	hash := xxhash.Sum64String(key)
	shard := c.shard(hash)
	shard.mu.Lock()
	defer shard.mu.Unlock()
	if overwritten || shard.bytes < shard.budget/unreadDivisor || shard.set(hash).find(tagOf(hash)) >= 0 {
		shard.put(hash, key, version)
	}
	shard.changes.Add(1)
}

// Cached returns a key's newest version, which must not be modified, if it is in
// memory. Otherwise it returns a Miss for Fill.
func (s *Store) Cached(key string) (Version, Miss, bool) {
	hash := rowHash(key)
	s.mu.RLock()
	r := s.active.rows.find(hash, key).row
	if r == nil && s.frozen != nil {
		r = s.frozen.rows.find(hash, key).row
	}
	if r != nil {
		defer s.mu.RUnlock()
		return r.newest(), Miss{}, true
	}
	miss := Miss{hash: xxhash.Sum64String(key), checkpoints: s.checkpoints}
	s.mu.RUnlock()
	shard := s.cache.shard(miss.hash)
	miss.changes = shard.changes.Load()
	version, ok := shard.get(miss.hash, key)
	return version, miss, ok
}

// Fill returns a key's newest version, and keeps it for Cached. The view must
// have been pinned after the miss.
func (v *View) Fill(key string, miss Miss) Version {
	version, shard := v.stored(key, 0), v.store.cache.shard(miss.hash)
	shard.mu.Lock()
	defer shard.mu.Unlock()
	if shard.changes.Load() == miss.changes {
		shard.put(miss.hash, key, version)
	}
	return version
}
