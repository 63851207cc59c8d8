package rangestore

import (
	"bytes"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/rangekv/rangekv/kv"
)

// Batch gathers changes, of any ranges, to make atomically. It is for one
// goroutine at a time, and may be used again after Commit.
//
// Batches become durable in the order they were committed, so one that is
// synced makes all earlier ones durable too.
type Batch struct {
	store *Store
	batch *pebble.Batch
	view  *View
	// rows has each key's newest version, so that a hot key is stored once.
	rows    map[string]Version
	written []string
	history unsorted
	// rowBytes counts what rows will add to batch.
	rowBytes    int
	clearedSpan bool
	key         []byte
}

// unsorted holds versions, each after its engine key, until they can be added in order.
type unsorted struct {
	memory []byte
	items  []offsets
}

type offsets struct{ key, value, end int }

// add takes memory with a key appended.
func (u *unsorted) add(withKey []byte, version Version) {
	item := offsets{len(u.memory), len(withKey), len(withKey) + version.size()}
	u.memory, u.items = slices.Grow(withKey, version.size())[:item.end], append(u.items, item)
	version.encodeTo(u.memory[item.value:])
}

func (u *unsorted) flush(b *Batch) {
	slices.SortFunc(u.items, func(x, y offsets) int {
		return bytes.Compare(u.memory[x.key:x.value], u.memory[y.key:y.value])
	})
	for _, item := range u.items {
		b.set(u.memory[item.key:item.value], u.memory[item.value:item.end])
	}
	if u.memory, u.items = u.memory[:0], u.items[:0]; cap(u.memory) > 2*largeBatch {
		u.memory = nil
	}
}

// largeBatch is well under half a memtable, for which Pebble would start a new one.
const largeBatch = 4 << 20

// NewBatch returns an empty batch.
func (s *Store) NewBatch() *Batch {
	// Touching fresh memory costs more than copying large values into it does.
	return &Batch{store: s, batch: s.db.NewBatch(pebble.WithMaxRetainedSizeBytes(2 * largeBatch)), rows: map[string]Version{}}
}

// Store returns the store that the batch is for.
func (b *Batch) Store() *Store { return b.store }

// Base returns a view of the store without the batch's changes. Commit closes it.
func (b *Batch) Base() *View {
	if b.view == nil {
		b.view = b.store.View()
	}
	return b.view
}

// Large reports whether the batch should be committed at the next chance.
func (b *Batch) Large() bool { return b.batch.Len()+b.rowBytes+len(b.history.memory) >= largeBatch }

// Commit makes the changes visible and, with sync, durable.
func (b *Batch) Commit(sync bool) {
	// A memtable takes keys in order several times faster than at random.
	slices.Sort(b.written)
	b.history.flush(b)
	for _, key := range b.written {
		b.key = rowKey(b.key[:0], key)
		if version := b.rows[key]; version.Revision == 0 {
			b.delete(b.key)
		} else {
			b.setVersion(b.key, version)
		}
	}
	if b.view != nil {
		b.view.Close()
		b.view = nil
	}
	options := pebble.NoSync
	if sync {
		options = pebble.Sync
		if b.batch.Empty() {
			b.store.check(b.batch.LogData(nil, nil)) // Pebble does not sync for an empty batch
		}
	}
	b.store.check(b.batch.Commit(options))
	b.store.memory.committed()
	b.batch.Reset()
	if b.clearedSpan {
		b.store.rows.generation.Add(1)
	}
	for _, key := range b.written {
		b.store.rows.wrote(key, b.rows[key])
	}
	clear(b.rows)
	clear(b.written)
	b.written, b.rowBytes, b.clearedSpan = b.written[:0], 0, false
}

func (b *Batch) set(key, value []byte) { b.store.check(b.batch.Set(key, value, nil)) }

func (b *Batch) delete(key []byte) { b.store.check(b.batch.Delete(key, nil)) }

func (b *Batch) clear(part bounds) {
	b.store.check(b.batch.DeleteRange(part.low, part.high, nil))
	b.store.cleared.Store(true)
}

func (b *Batch) setVersion(key []byte, version Version) {
	op := b.batch.SetDeferred(len(key), version.size())
	copy(op.Key, key)
	version.encodeTo(op.Value)
	b.store.check(op.Finish())
}

// Get returns a key's newest version, the batch's changes included. The value
// is valid until the next Get.
func (b *Batch) Get(key string) Version {
	if version, ok := b.rows[key]; ok {
		return version
	}
	if version, _, ok := b.store.Cached(key); ok {
		return version
	}
	return b.Base().Get(key, 0)
}

// Overwrite sets a key's only version, or with the zero Version removes the
// key. The key and value must not change until Commit.
func (b *Batch) Overwrite(key string, version Version) {
	before := len(b.rows)
	b.rowBytes += len(key) + len(version.Value)
	if b.rows[key] = version; len(b.rows) > before {
		b.written = append(b.written, key)
	}
}

// Replace is Overwrite, but keeps as history the old version, which Get returned.
func (b *Batch) Replace(key string, old, version Version) {
	bucket := BucketOf(version.Revision)
	if old.Revision != 0 {
		b.history.add(historyKey(b.history.memory, bucket, key, version.Revision), old)
	}
	if version.Deleted {
		b.key = agedKey(b.key[:0], graveSpace, bucket, key)
		b.set(b.key, nil)
	}
	b.Overwrite(key, version)
}

// Collect removes what only reads of span from before a bucket could need. It
// removes at most maxMarkers delete markers, and reports whether that was all.
// The batch must hold no changes to the span.
func (b *Batch) Collect(span kv.Span, before Bucket, maxMarkers int) (done bool) {
	base := b.Base()
	for _, part := range base.aged(historySpace, span, before) {
		b.clear(part)
	}
	for _, part := range base.aged(graveSpace, span, before) {
		var keys []string
		done = true
		for grave := range base.walk(part, false) {
			if len(keys) == maxMarkers {
				part.high, done = bytes.Clone(grave), false
				break
			}
			keys = append(keys, string(grave[bucketPrefixBytes:]))
		}
		for _, key := range keys {
			if version := base.Get(key, 0); version.Deleted && BucketOf(version.Revision) < before {
				b.Overwrite(key, Version{})
			}
		}
		if len(keys) > 0 {
			b.clear(part)
		}
		if maxMarkers -= len(keys); !done {
			return false
		}
	}
	return true
}

// SetState stores a range's replicated state.
func (b *Batch) SetState(id kv.RangeID, state []byte) {
	b.key = rangeKey(b.key[:0], stateSpace, id)
	b.set(b.key, state)
}

// SetRetry stores a retry record.
func (b *Batch) SetRetry(id kv.RangeID, retry RetryID, record []byte) {
	b.key = retryKey(b.key[:0], id, retry.Client, retry.Revision)
	b.set(b.key, record)
}

// DeleteRetry removes a retry record.
func (b *Batch) DeleteRetry(id kv.RangeID, retry RetryID) {
	b.key = retryKey(b.key[:0], id, retry.Client, retry.Revision)
	b.delete(b.key)
}

// SetNodeRecord stores a record that is the node's own.
func (b *Batch) SetNodeRecord(name string, record []byte) {
	b.set(append([]byte{nodeSpace}, name...), record)
}
