package rangestore

import (
	"cmp"
	"maps"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/rangekv/rangekv/kv"
)

// Buffered returns how full the buffer is. At 1 it is due for a checkpoint,
// and at twice that, whoever commits waits for one.
func (s *Store) Buffered() float64 {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return float64(max(s.active.bytes, s.active.journaled/2)) / float64(s.bufferBytes)
}

func (s *Store) afterCommit(sync bool) {
	s.memory.committed()
	if sync {
		s.Checkpoint()
	} else if s.Buffered() >= 2 {
		s.checkpointIf(func() bool { return s.Buffered() >= 2 })
	}
}

// Checkpoint puts everything committed so far into the engine, durably and in one step.
func (s *Store) Checkpoint() {
	s.checkpointIf(func() bool { return s.anyBuffer(func(b *buffer) bool { return !b.empty() }) })
}

func (s *Store) checkpointIf(needed func() bool) {
	defer s.memory.committed()
	s.checkpointing.Lock()
	defer s.checkpointing.Unlock()
	if needed() {
		s.store(s.freeze())
	}
}

func (s *Store) store(frozen *buffer) {
	rows := sortRows(frozen.added)
	if frozen.bytes < s.bufferBytes/8 {
		batch := batchSink{s.db.NewBatch()}
		s.check(frozen.writeTo(batch, rows, 0, s.journal.salt))
		s.check(batch.Commit(pebble.Sync))
		s.check(batch.Close())
	} else {
		// Tables are written once. A batch goes through the engine's own log and memtable first.
		tables := s.newTables(true)
		s.check(frozen.writeTo(tables, rows, uint32(frozen.generation), s.journal.salt))
		s.check(tables.seal())
		tables.ingest()
	}
	s.removed.note(frozen.added)
	s.cache.follow(frozen.added) // that is their order in memory too
	s.mu.Lock()
	s.frozen = nil
	s.checkpoints++
	s.mu.Unlock()
	if len(frozen.cleared) > 0 || len(frozen.logs) > 0 {
		s.cleared.Store(true)
	}
}

// freeze starts the next generation, whose journal overwrites that of the one before last.
func (s *Store) freeze() *buffer {
	s.journal.mu.Lock()
	defer s.journal.mu.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.frozen, s.active = s.active, newBuffer(s.active.generation+1, len(s.active.added))
	s.journal.begin(s.active.generation)
	return s.frozen
}

// sink takes changes. Within each table, clears come first, and then keys in order.
type sink interface {
	clear(part bounds) error
	set(key, value []byte) error
	delete(key []byte) error
	endHistoryTable() error
}

type batchSink struct{ *pebble.Batch }

func (b batchSink) clear(part bounds) error     { return b.DeleteRange(part.low, part.high, nil) }
func (b batchSink) set(key, value []byte) error { return b.Set(key, value, nil) }
func (b batchSink) delete(key []byte) error     { return b.Delete(key, nil) }

func (batchSink) endHistoryTable() error { return nil }

// writeTo writes a frozen buffer, whose rows are given in order, with its history on the shelves of a number.
func (b *buffer) writeTo(out sink, rows []*row, shelf uint32, salt uint64) error {
	records, cleared := maps.Clone(b.records), slices.Clone(b.cleared)
	records[string(nodeKey(checkpointRecord))] = record{value: kv.AppendUint(kv.AppendUint(nil, b.generation), salt)}
	for id, log := range b.logs {
		cleared = log.expand(id, records, cleared)
	}
	var collected []bounds
	for _, part := range disjoint(cleared) {
		if part.low[0] == historySpace {
			collected = append(collected, part)
		} else if err := out.clear(part); err != nil {
			return err
		}
	}
	var value []byte
	for _, key := range slices.Sorted(maps.Keys(records)) {
		r := records[key]
		value = append(append(value[:0], r.value...), r.tail...)
		if err := put(out, []byte(key), value, r.deleted); err != nil {
			return err
		}
	}
	history, err := writeRows(out, rows)
	if err != nil {
		return err
	}
	return writeHistory(out, history, shelf, collected)
}

func put(out sink, key, value []byte, deleted bool) error {
	if deleted {
		return out.delete(key)
	}
	return out.set(key, value)
}

// replacement is a row's write that made the version before it history.
type replacement struct {
	*row
	write int
}

// writeRows returns what the rows replaced, in their order, by bucket.
func writeRows(out sink, rows []*row) (map[Bucket][]replacement, error) {
	history := map[Bucket][]replacement{}
	var key, value []byte
	for r := range prefetched(rows, touchRow, touchNewest) {
		key, value = rowKey(key[:0], r.key), r.newest().Append(value[:0])
		if err := cmp.Or(put(out, key, value, r.newest().void()), writeExpiry(out, r)); err != nil {
			return nil, err
		}
		for i := range r.writes {
			if w := &r.writes[i]; w.historic && r.replaced(i).Revision != 0 {
				history[BucketOf(w.Revision)] = append(history[BucketOf(w.Revision)], replacement{r, i})
			}
		}
	}
	return history, nil
}

// writeHistory gives each new shelf a table, and the parts collected between them others.
func writeHistory(out sink, history map[Bucket][]replacement, number uint32, collected []bounds) (err error) {
	clearBelow := func(end string) {
		for ; len(collected) > 0 && string(collected[0].low) < end; collected = collected[1:] {
			err = cmp.Or(err, out.clear(collected[0]))
		}
	}
	var key, value []byte
	for _, bucket := range slices.Sorted(maps.Keys(history)) {
		shelf := historyShelf(bucket, number)
		clearBelow(string(shelf))
		err = cmp.Or(err, out.endHistoryTable())
		clearBelow(kv.PrefixEnd(string(shelf)))
		for h := range prefetched(history[bucket], touchReplacing, touchReplaced) {
			key, value = historyKey(key[:0], shelf, h.key, h.writes[h.write].Revision), h.replaced(h.write).Append(value[:0])
			err = cmp.Or(err, out.set(key, value))
		}
		err = cmp.Or(err, out.endHistoryTable())
	}
	clearBelow(string(rune(historySpace + 1)))
	return err
}
