package rangestore

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/rangekv/rangekv/kv"
)

// newest reads a key as a node does, through the cache.
func (s *Store) newest(key string) Version {
	version, miss, ok := s.Cached(stored(key))
	if ok {
		return version
	}
	view := s.Rows()
	defer view.Close()
	runtime.Gosched() // lets a write fall between the view and the fill
	return Version{Revision: view.Fill(stored(key), miss).Revision}
}

// ingest replaces every key with those of another store.
func (s *Store) ingest(t *testing.T, source *Store) {
	t.Helper()
	view, staging := source.Checkpointed(), s.Stage(2, allKeys)
	defer view.Close()
	chunk, _ := view.DumpSpan(allKeys).Next(math.MaxInt)
	must(t, staging.Add(chunk))
	must(t, staging.Seal())
	staging.Ingest()
}

func TestTheCacheAgreesWithTheEngineHoweverLateItIsFilled(t *testing.T) {
	r, hits := rand.New(rand.NewPCG(1, 0)), 0
	s, source := open(t, "/data", NewMemoryDisk()), open(t, "/data", NewMemoryDisk())
	s.cache.init(int64(len(s.cache)) * 2500) // too little for two padded values in a shard
	var fills []func()
	for step := range kv.Revision(4000) {
		key := awkwardKeys[r.IntN(len(awkwardKeys))]
		write := func(b *Batch) {
			padding := strings.Repeat("_", []int{0, 0, 0, 0, 2000, maxCachedBytes}[r.IntN(6)])
			b.write(key, Version{Revision: step + 1, Deleted: r.IntN(4) == 0, Value: []byte(fmt.Sprint(step, padding))})
		}
		switch n := r.IntN(100); {
		case n == 0:
			source.commit(false, write)
			s.ingest(t, source)
		case n < 4:
			s.commit(false, func(b *Batch) { b.ClearSpan(kv.DefaultKeyspace.Span(key, "")) })
		case n < 8:
			s.commit(false, func(b *Batch) { b.Overwrite(stored(key), Version{}) })
		case n < 30:
			s.commit(r.IntN(2) == 0, write)
		case n < 65 && len(fills) > 0:
			fills[0]()
			fills = fills[1:]
		default:
			if _, miss, ok := s.Cached(stored(key)); !ok {
				view := s.Pin()
				fills = append(fills, func() { view.Fill(stored(key), miss); view.Close() })
			}
		}
		view := s.Rows()
		for _, key := range awkwardKeys {
			if cached, _, ok := s.Cached(stored(key)); ok {
				hits++
				if got, want := describe(key, cached), describe(key, view.Get(stored(key), 0)); got != want {
					t.Errorf("step %d: the cache has %.40s, and the engine %.40s", step, got, want)
				}
			}
		}
		if view.Close(); t.Failed() {
			return
		}
	}
	if hits < 4000 {
		t.Errorf("only %d hits", hits)
	}
}

func TestTheCacheKeepsToItsBudgetAndSparesWhatIsRead(t *testing.T) {
	const budget = 1 << 20
	s := open(t, "/data", NewMemoryDisk())
	s.cache.init(budget)
	version, misses := Version{Revision: 1, Value: make([]byte, 200)}, 0
	for i := range 20_000 {
		if s.cache.wrote(fmt.Sprint(i), version, true); i%10 != 0 {
			continue
		}
		if _, _, ok := s.Cached("hot"); !ok {
			s.cache.wrote("hot", version, true)
			misses++
		}
	}
	cached := 0
	for i := range s.cache {
		sets := *s.cache[i].sets.Load()
		for slot := range len(sets) * setSlots {
			if row := sets[slot/setSlots].rows[slot%setSlots].Load(); row != nil {
				cached += row.cost() - cachedOverhead
			}
		}
	}
	if cached > budget || cached < budget/2 || misses > 2 {
		t.Errorf("%d bytes are cached, and a key in steady use missed %d times", cached, misses)
	}
}

func TestConcurrentFillsNeverBringBackAReplacedValue(t *testing.T) {
	s, source := open(t, "/data", NewMemoryDisk()), open(t, "/data", NewMemoryDisk())
	keys := awkwardKeys[:4]
	var committed [4]atomic.Uint64
	var done atomic.Bool
	var readers sync.WaitGroup
	defer readers.Wait()
	defer done.Store(true)
	for i, key := range keys {
		readers.Go(func() {
			for ; !done.Load(); runtime.Gosched() {
				floor := kv.Revision(committed[i].Load())
				if got := s.newest(key).Revision; got < floor {
					t.Errorf("%q was read at %d after %d was committed", key, got, floor)
					return
				}
			}
		})
	}
	for revision := range kv.Revision(2000) {
		i := int(revision) % len(keys)
		write := func(b *Batch) { b.Overwrite(stored(keys[i]), Version{Revision: revision + 1}) }
		if source.commit(false, write); revision%199 == 0 {
			s.ingest(t, source)
		} else if s.commit(true, write); revision%3 == 0 {
			s.cache.clear() // so that the readers miss
		}
		committed[i].Store(uint64(revision + 1))
		runtime.Gosched()
	}
}
