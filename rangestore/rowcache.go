package rangestore

import (
	"sync"

	"github.com/cespare/xxhash/v2"
)

const (
	// maxCachedBytes bounds a cached key and value. For larger ones, finding
	// them in the engine is the smaller part of the cost.
	maxCachedBytes = 16 << 10
	// cachedOverhead is about what a row takes in its map.
	cachedOverhead = 80
)

// rowCache has the engine's versions of recently used keys. Finding a key in the engine
// costs ten times as much, and every write needs the version it replaces.
type rowCache [32]cacheShard

type cacheShard struct {
	mu sync.Mutex
	// rows is by the hash of the key.
	rows          map[uint64]cachedRow
	bytes, budget int
	// changes rises after the engine changes one of the shard's keys. A reader
	// fills a row only if it has not, so it cannot put back what was replaced.
	changes uint64
}

type cachedRow struct {
	// data is the key and then its version, and is never modified.
	data     []byte
	keyBytes uint16
	// used spares it one eviction.
	used bool
}

// Miss is a key that is not in memory, and the state of the store at the time.
type Miss struct {
	hash, changes, checkpoints uint64
}

func (c *rowCache) init(budget int64) {
	for i := range c {
		c[i].rows, c[i].budget = map[uint64]cachedRow{}, int(budget)/len(c)
	}
}

// lock returns the shard of a hash, locked.
func (c *rowCache) lock(hash uint64) *cacheShard {
	shard := &c[hash%uint64(len(c))]
	shard.mu.Lock()
	return shard
}

func (c *cacheShard) remove(hash uint64) (used bool) {
	old, ok := c.rows[hash]
	if ok {
		c.bytes -= cachedOverhead + len(old.data)
		delete(c.rows, hash)
	}
	return old.used
}

func (c *cacheShard) put(hash uint64, key string, version Version) {
	used, size := c.remove(hash), len(key)+version.size()
	if size > maxCachedBytes {
		return
	}
	c.rows[hash] = cachedRow{data: version.Append(append(make([]byte, 0, size), key...)), keyBytes: uint16(len(key)), used: used}
	if c.bytes += cachedOverhead + size; c.bytes <= c.budget {
		return
	}
	// Each walk of a map begins at a random place.
	for victim, row := range c.rows {
		if row.used {
			row.used = false
			c.rows[victim] = row
		} else if c.remove(victim); c.bytes <= c.budget {
			return
		}
	}
}

// wrote follows a change to the engine. A key that is new and unread is not
// kept, so that a bulk load leaves the cache alone.
func (c *rowCache) wrote(key string, version Version, overwritten bool) {
	hash := xxhash.Sum64String(key)
	shard := c.lock(hash)
	defer shard.mu.Unlock()
	shard.changes++
	if _, cached := shard.rows[hash]; cached || overwritten {
		shard.put(hash, key, version)
	}
}

// clear is for when the engine's keys change other than one by one.
func (c *rowCache) clear() {
	for i := range c {
		shard := c.lock(uint64(i))
		shard.rows, shard.bytes, shard.changes = map[uint64]cachedRow{}, 0, shard.changes+1
		shard.mu.Unlock()
	}
}

// Cached returns a key's newest version, which must not be modified, if it is in
// memory. Otherwise it returns a Miss for Fill.
func (s *Store) Cached(key string) (Version, Miss, bool) {
	s.mu.RLock()
	r := s.active.rows[key]
	if r == nil && s.frozen != nil {
		r = s.frozen.rows[key]
	}
	if r != nil {
		defer s.mu.RUnlock()
		return r.newest(), Miss{}, true
	}
	miss := Miss{hash: xxhash.Sum64String(key), checkpoints: s.checkpoints}
	s.mu.RUnlock()
	shard := s.cache.lock(miss.hash)
	row, ok := shard.rows[miss.hash]
	if ok && !row.used {
		row.used = true
		shard.rows[miss.hash] = row
	}
	miss.changes = shard.changes
	shard.mu.Unlock()
	if ok && string(row.data[:row.keyBytes]) == key {
		return decodeVersion(row.data[row.keyBytes:]), Miss{}, true
	}
	return Version{}, miss, false
}

// Fill returns a key's newest version, and keeps it for Cached. The view must
// have been pinned after the miss.
func (v *View) Fill(key string, miss Miss) Version {
	version := v.stored(key, 0)
	shard := v.store.cache.lock(miss.hash)
	defer shard.mu.Unlock()
	if shard.changes == miss.changes {
		shard.put(miss.hash, key, version)
	}
	return version
}
