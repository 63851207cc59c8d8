package rangestore

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/rangekv/rangekv/kv"
)

// Options configure a store.
type Options struct {
	// Disk is nil for the real filesystem.
	Disk *MemoryDisk
	// CacheBytes is the memory for cached rows and blocks, buffers and memtables together.
	CacheBytes int64
	Logger     *slog.Logger
	// Speaks is zero for what this release speaks.
	Speaks kv.Protocols
	// Fatal is called, on any goroutine, when the store cannot go on. It must not return.
	Fatal func(error)
}

// Half of the cache holds rows, and a quarter is left for buffers. Of
// those there are two, and each may fill twice over.
const (
	rowCacheDivisor = 2
	bufferDivisor   = 16
	maxBufferBytes  = 32 << 20
)

// blockBytes holds most short scans, which pay for each block that they enter.
const blockBytes = 16 << 10

func bufferBytes(cacheBytes int64) int64 { return min(cacheBytes/bufferDivisor, maxBufferBytes) }

// engineBytes returns the part of the cache that holds blocks and memtables.
func engineBytes(cacheBytes int64) int64 {
	return cacheBytes - cacheBytes/rowCacheDivisor - 4*bufferBytes(cacheBytes)
}

// Store is one node's data. It is safe for concurrent use.
type Store struct {
	db           *pebble.DB
	files        vfs.FS
	memory       *MemoryDisk
	dir          string
	lock         io.Closer
	tableOptions sstable.WriterOptions
	fatal        func(error)
	bufferBytes  int
	journal      journal
	cache        rowCache

	// checkpointing admits one checkpoint at a time. It is taken before the journal's lock, and that before mu.
	checkpointing sync.Mutex
	mu            sync.RWMutex
	// frozen, unless nil, is the buffer that a checkpoint is writing.
	active, frozen       *buffer
	commits, checkpoints uint64

	// cleared is set if a range of keys has been deleted since the last Reclaim.
	cleared  atomic.Bool
	removed  removedRows
	progress atomic.Uint64
	staged   atomic.Uint64
	pinned   sync.Map // of *View
}

// Open opens the store in dir, making it if dir is empty or missing. It leaves
// untouched a directory that is foreign, of another format or protocol, or in use.
func Open(dir string, options Options) (*Store, error) {
	s := &Store{dir: dir, fatal: options.Fatal, bufferBytes: int(bufferBytes(options.CacheBytes))}
	if s.files = (bulkFS{vfs.Default, &s.progress}); options.Disk != nil {
		s.files, s.memory = options.Disk.files, options.Disk
	}
	var err error
	if s.lock, err = claimDirectory(s.files, dir, cmp.Or(options.Speaks, kv.Spoken)); err != nil {
		return nil, err
	}
	s.cache.init(options.CacheBytes / rowCacheDivisor)
	engine := s.engineOptions(options)
	if s.db, err = pebble.Open(s.files.PathJoin(dir, engineDir), engine); err != nil {
		if pebble.IsCorruptionError(err) {
			err = fmt.Errorf("%w. %s", err, Remedy)
		}
		return nil, errors.Join(fmt.Errorf("opening %s: %w", dir, err), s.lock.Close())
	}
	s.tableOptions = engine.MakeWriterOptions(0, s.db.TableFormat())
	if err := s.recover(); err != nil {
		return nil, errors.Join(fmt.Errorf("opening %s: %w", dir, err), s.Close())
	}
	return s, nil
}

func (s *Store) engineOptions(options Options) *pebble.Options {
	engine := &pebble.Options{
		FS:                 s.files,
		Logger:             engineLogger{options.Logger, s.check},
		FormatMajorVersion: pebble.FormatValueSeparation,
		CacheSize:          engineBytes(options.CacheBytes),
		// Only small checkpoints pass through it.
		MemTableSize:                uint64(max(s.bufferBytes/2, 256<<10)),
		MemTableStopWritesThreshold: 4,
		L0CompactionThreshold:       8,
		L0StopWritesThreshold:       200,
		LBaseMaxBytes:               256 << 20,
		CompactionConcurrencyRange:  func() (int, int) { return 1, max(1, runtime.GOMAXPROCS(0)/2) },
	}
	if options.Disk == nil {
		// A timer would make what survives a simulated crash depend on real time.
		engine.FlushDelayDeleteRange = 10 * time.Second
	}
	engine.Levels[0].FilterPolicy = bloom.FilterPolicy(10)
	engine.Levels[0].BlockSize, engine.Levels[0].IndexBlockSize = blockBytes, blockBytes
	engine.TargetFileSizes[0] = 8 << 20
	engine.Experimental.SpanPolicyFunc = tableBoundary
	engine.EnsureDefaults()
	return engine
}

// tableBoundary ends tables where history begins and between its shelves. Those
// tables then overlap few others, and are seldom rewritten before they are
// dropped, however often the rows and logs beside them are.
func tableBoundary(start []byte) (policy pebble.SpanPolicy, end []byte, err error) {
	switch {
	case len(start) == 0 || start[0] < historySpace:
		end = []byte{historySpace}
	case start[0] == historySpace && len(start) >= historyShelfBytes:
		end = []byte(kv.PrefixEnd(string(start[:historyShelfBytes])))
	case start[0] == historySpace:
		end = []byte{historySpace + 1}
	}
	return policy, end, nil
}

// Close releases the directory, and drops what is buffered as a crash would.
// Nothing may be using the store.
func (s *Store) Close() error {
	for view := range s.pinned.Range {
		view.(*View).Close()
	}
	return errors.Join(s.journal.close(), s.db.Close(), s.lock.Close())
}

func (s *Store) check(err error) {
	if err != nil {
		s.fatal(fmt.Errorf("the store in %s failed: %w. If the disk is full or was only unreachable, mend that and "+
			"start the node again. If the data is corrupt: %s", s.dir, err, Remedy))
	}
}

// Remedy says how to replace a node whose directory cannot be trusted.
const Remedy = "Move the directory away and start the node with an empty one: it joins as a new node, " +
	"and its replicas are restored from the others"

// Stats describe the engine. They are estimates, so they steer nothing but the room that Disk reports under a limit.
type Stats struct {
	DiskBytes, CompactionDebtBytes uint64
}

// Stats returns the engine's current estimates.
func (s *Store) Stats() Stats {
	m := s.db.Metrics()
	return Stats{DiskBytes: m.DiskSpaceUsage() + uint64(s.journal.sizes[0].Load()+s.journal.sizes[1].Load()), CompactionDebtBytes: m.Compact.EstimatedDebt}
}

// Disk returns the room on the store's volume, or zero if that is unknown. A
// limit above zero is the most that the store is to take of it.
func (s *Store) Disk(limit int64) kv.Disk {
	usage, _ := s.files.GetDiskUsage(s.dir)
	disk := kv.Disk{Free: int64(usage.AvailBytes), Capacity: int64(usage.TotalBytes)}
	if limit > 0 {
		disk = kv.Disk{Free: min(disk.Free, limit-int64(s.Stats().DiskBytes)), Capacity: min(disk.Capacity, limit)}
	}
	return disk
}

// engineLogger keeps Pebble quiet unless something is wrong.
type engineLogger struct {
	log   *slog.Logger
	fatal func(error)
}

func (l engineLogger) Infof(string, ...any) {}

func (l engineLogger) Errorf(format string, args ...any) {
	l.log.Error("storage engine error", "error", fmt.Sprintf(format, args...))
}

func (l engineLogger) Fatalf(format string, args ...any) {
	l.fatal(fmt.Errorf(format, args...))
}
