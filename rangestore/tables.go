package rangestore

import (
	"context"
	"errors"
	"fmt"

	"github.com/cockroachdb/pebble/v2/objstorage/objstorageprovider"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// historyBlockBytes is large, since history is seldom read.
const historyBlockBytes = 32 << 10

// tables is a sink whose changes enter the engine in one step. Until then
// nothing is visible, and a restart discards them.
type tables struct {
	store *Store
	name  uint64
	// open has a table for each space, since one that spanned several would overlap much else.
	open [256]*sstable.Writer
	// checkpoint puts all the spaces after history, which are small, in one table.
	checkpoint bool
	paths      []string
}

func (s *Store) newTables(checkpoint bool) *tables {
	return &tables{store: s, name: s.staged.Add(1), checkpoint: checkpoint}
}

// A table's deletions spare the keys in that table.
func (t *tables) clear(part bounds) error { return t.of(part.low).DeleteRange(part.low, part.high) }
func (t *tables) delete(key []byte) error { return t.of(key).Delete(key) }

func (t *tables) set(key, value []byte) error { return t.of(key).Set(key, value) }

func (t *tables) endHistoryTable() error {
	table := t.open[historySpace]
	if t.open[historySpace] = nil; table == nil {
		return nil
	}
	return table.Close()
}

func (t *tables) of(key []byte) *sstable.Writer {
	space := key[0]
	if t.checkpoint {
		space = min(space, historySpace+1)
	}
	if t.open[space] == nil {
		s, options, category := t.store, t.store.tableOptions, vfs.WriteCategoryUnspecified
		if space == historySpace {
			options.BlockSize, options.FilterPolicy, category = historyBlockBytes, nil, seldomRead
		}
		path := s.files.PathJoin(s.dir, stagingDir, fmt.Sprintf("%d-%d.sst", t.name, len(t.paths)))
		file, err := s.files.Create(path, category)
		s.check(err)
		// Syncing as it grows keeps the last sync from stalling the journal.
		file = vfs.NewSyncingFile(file, vfs.SyncingFileOptions{BytesPerSync: 512 << 10})
		t.open[space], t.paths = sstable.NewWriter(objstorageprovider.NewFileWritable(file), options), append(t.paths, path)
	}
	return t.open[space]
}

// seal completes the tables and syncs them.
func (t *tables) seal() (err error) {
	for space, table := range t.open {
		if t.open[space] = nil; table != nil {
			err = errors.Join(err, table.Close())
		}
	}
	return err
}

func (t *tables) ingest() { t.store.check(t.store.db.Ingest(context.Background(), t.paths)) }
