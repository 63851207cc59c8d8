package rangestore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/cockroachdb/pebble/v2/objstorage/objstorageprovider"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/rangekv/rangekv/kv"
)

// spanParts returns, in order, the parts of the engine that hold a span's keys and history.
func (v *View) spanParts(span kv.Span) []bounds {
	return slices.Concat(
		[]bounds{rowBounds(span)}, v.aged(graveSpace, span, math.MaxUint32), v.aged(historySpace, span, math.MaxUint32))
}

// recordParts returns the parts that hold what is replicated of a range besides its span.
func recordParts(id kv.RangeID) []bounds {
	return []bounds{rangeBounds(catchUpSpace, id), rangeBounds(retrySpace, id), rangeBounds(stateSpace, id)}
}

// replicated returns, in order, the parts that all of a range's replicas have in common.
func (v *View) replicated(id kv.RangeID, span kv.Span) []bounds {
	return slices.SortedFunc(slices.Values(append(v.spanParts(span), recordParts(id)...)),
		func(a, b bounds) int { return bytes.Compare(a.low, b.low) })
}

// Dump reads out everything replicated of one range. Replicas that have
// applied the same entries give the same bytes.
type Dump struct {
	view *View
	rest []bounds
}

// Dump starts a dump, which uses the view until it is over.
func (v *View) Dump(id kv.RangeID, span kv.Span) *Dump {
	return &Dump{view: v, rest: v.replicated(id, span)}
}

// DumpSpan is Dump, of only a span's keys and history.
func (v *View) DumpSpan(span kv.Span) *Dump { return &Dump{view: v, rest: v.spanParts(span)} }

// Next returns a chunk of at least maxBytes, unless it is the last.
func (d *Dump) Next(maxBytes int) (chunk []byte, last bool) {
	for ; len(d.rest) > 0; d.rest = d.rest[1:] {
		for key, value := range d.view.walk(d.rest[0], false) {
			if len(chunk) >= maxBytes {
				d.rest[0].low = bytes.Clone(key)
				return chunk, false
			}
			chunk = kv.AppendBytes(kv.AppendBytes(chunk, key), value)
		}
	}
	return chunk, true
}

// Staging turns a dump into tables that replace a replica in one step. Until
// then nothing is visible, and a restart discards them.
type Staging struct {
	store *Store
	name  uint64
	// tables has one for each space, since one that spanned several would
	// overlap every other range's.
	tables map[byte]*sstable.Writer
	paths  []string
}

// Stage begins to replace all that the node has of a range. Span covers both
// the snapshot and the replica as it is, which must not change until Ingest.
func (s *Store) Stage(id kv.RangeID, span kv.Span) *Staging {
	st := &Staging{store: s, name: s.staged.Add(1), tables: map[byte]*sstable.Writer{}}
	view := s.View()
	defer view.Close()
	// A table's deletions spare the keys in that table.
	for _, part := range append(view.replicated(id, span), rangeBounds(logSpace, id)) {
		s.check(st.table(part.low[0]).DeleteRange(part.low, part.high))
	}
	return st
}

// SetTruncated is, like SetShadow and SetTombstone, that of a Batch, made in the
// same step as the ingest. Each may be called once.
func (st *Staging) SetTruncated(id kv.RangeID, p Position) { st.set(truncatedSpace, id, p.encode()) }

// SetShadow is described with SetTruncated.
func (st *Staging) SetShadow(id kv.RangeID, shadow []byte) { st.set(shadowSpace, id, shadow) }

// SetTombstone is described with SetTruncated.
func (st *Staging) SetTombstone(id kv.RangeID, replica kv.ReplicaID) {
	st.set(tombstoneSpace, id, kv.AppendUint(nil, replica))
}

func (st *Staging) set(space byte, id kv.RangeID, value []byte) {
	st.store.check(st.table(space).Set(rangeKey(nil, space, id), value))
}

func (st *Staging) table(space byte) *sstable.Writer {
	if st.tables[space] == nil {
		s := st.store
		path := s.files.PathJoin(s.dir, stagingDir, fmt.Sprintf("%d-%c.sst", st.name, space))
		file, err := s.files.Create(path, vfs.WriteCategoryUnspecified)
		s.check(err)
		// Syncing as it grows keeps the last sync from stalling the Raft logs.
		file = vfs.NewSyncingFile(file, vfs.SyncingFileOptions{BytesPerSync: 512 << 10})
		st.tables[space] = sstable.NewWriter(objstorageprovider.NewFileWritable(file), s.tables)
		st.paths = append(st.paths, path)
	}
	return st.tables[space]
}

// Add takes the next chunk of the dump. After an error, only Discard is left.
func (st *Staging) Add(chunk []byte) error {
	d := kv.NewDecoder(chunk)
	for d.More() {
		key, value := d.Bytes(), d.Bytes()
		if len(key) == 0 || !slices.Contains([]byte{catchUpSpace, rowSpace, graveSpace, historySpace, retrySpace, stateSpace}, key[0]) {
			return errors.New("the snapshot has a key that is not replicated")
		}
		if err := st.table(key[0]).Set(key, value); err != nil {
			return err
		}
	}
	return d.Finish()
}

// Seal completes the tables and syncs them.
func (st *Staging) Seal() error {
	var err error
	for _, space := range slices.Sorted(maps.Keys(st.tables)) {
		err = errors.Join(err, st.tables[space].Close())
	}
	clear(st.tables)
	return err
}

// Discard removes the tables.
func (st *Staging) Discard() {
	_ = st.Seal() // only to close the files
	for _, path := range st.paths {
		st.store.check(st.store.files.Remove(path))
	}
}

// Ingest commits the batch, and then durably replaces a replica's data, state
// and log with sealed tables.
func (b *Batch) Ingest(st *Staging) {
	// An ingest can outlive a crash that earlier unsynced writes do not, such
	// as the split that made room for it.
	b.Commit(true)
	b.store.check(b.store.db.Ingest(context.Background(), st.paths))
	b.store.rows.generation.Add(1)
	b.store.memory.committed()
}
