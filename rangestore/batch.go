package rangestore

import (
	"bytes"
	"slices"
	"sync/atomic"

	"github.com/rangekv/rangekv/kv"
)

// Batch gathers changes, of any ranges, to make atomically. It is for one
// goroutine at a time, and may be used again after Commit. It keeps the keys
// and values of the rows that it is given, which must never change.
//
// Batches become durable in the order they were committed, so one that is
// synced makes all earlier ones durable too.
type Batch struct {
	store  *Store
	view   *View
	writes []rowWrite
	// newest has the index of each key's last write.
	newest  map[string]int
	changes []recordChange
	bytes   int
	// clearsRows is set if keys go other than one by one.
	clearsRows bool
	key        []byte
	steps      atomic.Uint64
}

type rowWrite struct {
	key          string
	old, version Version
	historic     bool
}

// recordChange changes one engine key or, if it has none, clears a part.
type recordChange struct {
	key string
	record
	part bounds
}

// NewBatch returns an empty batch.
func (s *Store) NewBatch() *Batch { return &Batch{store: s, newest: map[string]int{}} }

// Store returns the store that the batch is for.
func (b *Batch) Store() *Store { return b.store }

// Base returns the engine as of its last checkpoint. Commit closes it.
func (b *Batch) Base() *View {
	if b.view == nil {
		b.view = b.store.Stored()
	}
	return b.view
}

func (b *Batch) closeBase() {
	if b.view != nil {
		b.view.Close()
		b.view = nil
	}
}

// Large reports whether the batch should be committed at the next chance.
func (b *Batch) Large() bool { return b.bytes >= b.store.bufferBytes/8 }

// Progress returns a count that rises while the batch is being filled or tables
// are being written, however slowly. Any goroutine may call it.
func (b *Batch) Progress() uint64 { return b.steps.Load() + b.store.progress.Load() }

// Commit makes the changes visible. With sync it makes a checkpoint, so that
// they are durable, and Base has them.
func (b *Batch) Commit(sync bool) {
	s := b.store
	b.closeBase()
	s.mu.Lock()
	s.commits++
	b.steps.Add(1)
	for _, change := range b.changes {
		if change.key == "" {
			s.active.clear(change.part)
		} else {
			s.active.setRecord(change.key, change.record)
		}
	}
	for i := range b.writes {
		s.active.addWrite(&b.writes[i], s.commits)
	}
	s.mu.Unlock()
	if s.afterCommit(sync || b.clearsRows); b.clearsRows {
		s.cache.clear()
	}
	clear(b.newest)
	b.writes, b.changes, b.bytes, b.clearsRows = emptied(b.writes), emptied(b.changes), 0, false
}

func emptied[T any](list []T) []T {
	clear(list)
	return list[:0]
}

func (b *Batch) change(key []byte, r record) {
	b.changes = append(b.changes, recordChange{key: string(key), record: r})
	b.bytes += changeOverhead + len(r.value)
}

func (b *Batch) set(key, value []byte) { b.change(key, record{value: bytes.Clone(value)}) }

func (b *Batch) delete(key []byte) { b.change(key, record{deleted: true}) }

func (b *Batch) clear(part bounds) { b.changes = append(b.changes, recordChange{part: part}) }

// Get returns a key's newest version, the batch's changes included. No other
// batch may be writing the key.
func (b *Batch) Get(key string) Version {
	if i, ok := b.newest[key]; ok {
		return b.writes[i].version
	}
	b.steps.Add(1)
	version, miss, ok := b.store.Cached(key)
	if ok {
		return version
	}
	if b.view != nil && b.view.checkpoints != miss.checkpoints {
		b.closeBase() // it may be from before the key left the buffers
	}
	version = b.Base().Get(key, 0)
	version.Value = bytes.Clone(version.Value)
	return version
}

// Overwrite sets a key's only version, or with the zero Version removes the key.
func (b *Batch) Overwrite(key string, version Version) { b.add(rowWrite{key: key, version: version}) }

// Replace is Overwrite, but keeps as history the old version, which Get returned.
// A version at the same revision makes none.
func (b *Batch) Replace(key string, old, version Version) {
	historic := version.Revision != old.Revision
	if version.Deleted && historic {
		b.key = graveKey(b.key[:0], BucketOf(version.Revision), key)
		b.set(b.key, nil)
	}
	b.add(rowWrite{key: key, old: old, version: version, historic: historic})
}

func (b *Batch) add(w rowWrite) {
	b.newest[w.key], b.writes = len(b.writes), append(b.writes, w)
	b.bytes += changeOverhead + len(w.key) + len(w.old.Value) + len(w.version.Value)
}

// WrittenAfter reports whether a key of a region has a version after a revision, the batch's included.
func (b *Batch) WrittenAfter(region kv.Region, revision kv.Revision) bool {
	if slices.ContainsFunc(b.writes, func(w rowWrite) bool { return w.version.Revision > revision && region.Contains(w.key) }) {
		return true
	}
	view := b.store.Rows()
	defer view.Close()
	for _, version := range view.Newest(region) {
		if version.Revision > revision {
			return true
		}
	}
	return false
}

// Collect removes what only reads of span from before a bucket could need. It
// removes at most maxMarkers delete markers, and reports whether that was all.
// The batch must have nothing of the span.
func (b *Batch) Collect(span kv.Span, before Bucket, maxMarkers int) (done bool) {
	// Every replica must find the same, so the engine must have all that concerns those buckets.
	if b.store.anyBuffer(func(buffer *buffer) bool {
		return buffer.oldest < before || slices.ContainsFunc(buffer.cleared, func(part bounds) bool { return part.hasGravesOf(span) })
	}) {
		b.store.Checkpoint()
	}
	b.closeBase()
	base := b.Base()
	for _, part := range base.aged(historySpace, span, before) {
		b.clear(part)
	}
	var keys []string
	done = true
	for _, part := range base.aged(graveSpace, span, before) {
		for grave := range base.walk(part, false) {
			if done = len(keys) < maxMarkers; !done {
				part.high = bytes.Clone(grave)
				break
			}
			keys = append(keys, string(grave[bucketPrefixBytes:]))
		}
		if b.clear(part); !done {
			break
		}
	}
	for _, key := range keys {
		if version := b.Get(key); version.Deleted && BucketOf(version.Revision) < before {
			b.Overwrite(key, Version{Lock: version.Lock})
		}
	}
	return done
}

// SetState stores a range's replicated state.
func (b *Batch) SetState(id kv.RangeID, state []byte) {
	b.key = rangeKey(b.key[:0], stateSpace, id)
	b.set(b.key, state)
}

// SetRetry stores a retry record. Fresh promises that the range has never had it.
func (b *Batch) SetRetry(id kv.RangeID, retry RetryID, stored []byte, fresh bool) {
	b.key = retryKey(b.key[:0], id, retry.Client, retry.Revision)
	b.change(b.key, record{value: bytes.Clone(stored), fresh: fresh})
}

// DeleteRetry removes a retry record.
func (b *Batch) DeleteRetry(id kv.RangeID, retry RetryID) {
	b.key = retryKey(b.key[:0], id, retry.Client, retry.Revision)
	b.delete(b.key)
}

// SetPending stores a range's record of a transaction. Fresh promises that the range has none of that name.
func (b *Batch) SetPending(id kv.RangeID, name string, stored []byte, fresh bool) {
	b.change(append(rangeKey(b.key[:0], pendingSpace, id), name...), record{value: stored, fresh: fresh})
}

// DeletePending undoes SetPending.
func (b *Batch) DeletePending(id kv.RangeID, name string) {
	b.delete(append(rangeKey(b.key[:0], pendingSpace, id), name...))
}

// SetNodeRecord stores a record that is the node's own.
func (b *Batch) SetNodeRecord(name string, stored []byte) { b.set(nodeKey(name), stored) }
