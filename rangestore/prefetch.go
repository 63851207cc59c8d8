package rangestore

import (
	"iter"
	"runtime"
	"slices"

	"github.com/cespare/xxhash/v2"
)

// Work on one key after another waits for memory at each step, which is most of its
// cost. Reading a byte of each of many things first has the processor fetch them together.
const (
	prefetchedAtOnce = 32
	// Past this, the processor follows a value by itself.
	prefetchedBytes = 320
	cacheLineBytes  = 64
)

func touch[T string | []byte](data T) (sum byte) {
	for i := 0; i < min(len(data), prefetchedBytes); i += cacheLineBytes {
		sum += data[i]
	}
	return sum
}

// prefetched yields items. Each of the looks has gone over a group of them before
// the next look does, and so may follow the pointers that those before it fetched.
func prefetched[T any](items []T, looks ...func(T) byte) iter.Seq[T] {
	return func(yield func(T) bool) {
		var sum byte
		for group := range slices.Chunk(items, prefetchedAtOnce) {
			for _, look := range looks {
				for i := range group {
					sum += look(group[i])
				}
			}
			for i := range group {
				if !yield(group[i]) {
					return
				}
			}
		}
		runtime.KeepAlive(sum)
	}
}

func touchRow(r *row) byte { return byte(len(r.key) + len(r.writes) + int(r.first[0].commit)) }

func touchKey(r *row) byte { return touch(r.key) }

func touchNewest(r *row) byte { return touch(r.key) + touch(r.newest().Value) }

func touchReplacing(h replacement) byte { return touchRow(h.row) }

func touchReplaced(h replacement) byte { return touch(h.key) + touch(h.replaced(h.write).Value) }

func (c *rowCache) touchSet(hash uint64) byte {
	set := c.shard(hash).set(hash)
	runtime.KeepAlive(set.rows[0].Load())
	return byte(set.tags[0].Load())
}

// touchCached reads the start of the row that has a hash, if one is cached.
func (c *rowCache) touchCached(hash uint64) byte {
	set := c.shard(hash).set(hash)
	if i := set.find(tagOf(hash)); i >= 0 {
		if row := set.rows[i].Load(); row != nil {
			return row[0]
		}
	}
	return 0
}

// Prefetch makes it quicker to look up some keys, with Cached or a Batch, soon afterwards.
func (s *Store) Prefetch(count int, key func(i int) string) {
	var sum byte
	var hashes [prefetchedAtOnce]struct{ buffered, cached uint64 }
	for next := 0; next+1 < count; next += len(hashes) {
		group := hashes[:min(len(hashes), count-next)]
		for i := range group {
			key := key(next + i)
			group[i].buffered, group[i].cached = rowHash(key), xxhash.Sum64String(key)
		}
		s.mu.RLock()
		active, frozen := s.active.rows, s.active.rows
		if s.frozen != nil {
			frozen = s.frozen.rows
		}
		for _, hash := range group {
			sum += byte(active.at(hash.buffered).hash+frozen.at(hash.buffered).hash) + s.cache.touchSet(hash.cached)
		}
		for _, hash := range group {
			if slot := active.at(hash.buffered); slot.row != nil && slot.hash == hash.buffered {
				sum += touchRow(slot.row)
			} else {
				sum += s.cache.touchCached(hash.cached)
			}
		}
		s.mu.RUnlock()
	}
	runtime.KeepAlive(sum)
}
