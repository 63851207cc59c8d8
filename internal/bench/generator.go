package bench

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
)

// generator chooses operations, performs them and checks their answers. All of
// a run's callers share it, each with its own source of chance.
type generator struct {
	store      Store
	workload   workload
	data       *dataset
	popularity zipf
	adjacent   bool
	// hotShare of the operations go to one key, whatever the popularity.
	hotShare float64
	inserts  *inserts
	// scanner is the store's Scan or ReverseScan.
	scanner func(ctx context.Context, start, end string, limit int) (rows, valueBytes int, err error)
	// deletes is nil unless the workload has any.
	deletes *deletes
}

func newGenerator(store Store, c Config) (*generator, error) {
	if err := c.Check(); err != nil {
		return nil, err
	}
	w, _ := workloadNamed(c.Workload) // Check has found it
	data := newDataset(c)
	place := data.inserted
	if w.rising {
		place = data.rising
	}
	if w.mix[remove] > 0 {
		place = data.doomed
	}
	hotShare := 0.0
	if w.hot {
		gets := int(math.Round(100 * c.Hot.Reads))
		w.mix, hotShare = mix{get: gets, put: 100 - gets}, c.Hot.Share
	}
	g := &generator{
		store: store, scanner: store.Scan, workload: w, data: data,
		popularity: newZipf(c.Keys, c.Zipf), adjacent: c.Adjacent, hotShare: hotShare, inserts: newInserts(place),
	}
	if w.reverse {
		reverser, ok := store.(ReverseScanner)
		if !ok {
			return nil, fmt.Errorf("workload %s needs reverse scans, which a %T lacks", w.name, store)
		}
		g.scanner = reverser.ReverseScan
	}
	if w.mix[remove] > 0 {
		deleter, ok := store.(Deleter)
		if !ok {
			return nil, fmt.Errorf("workload %s needs deletes, which a %T lacks", w.name, store)
		}
		g.deletes = newDeletes(deleter)
	}
	return g, nil
}

// operate performs one operation.
func (g *generator) operate(ctx context.Context, random *rand.Rand) (k kind, err error) {
	d := g.data
	switch k = g.workload.mix.at(random.IntN(100)); k {
	case get:
		err = g.get(ctx, g.chooseKey(random), d.valueBytes)
	case put:
		err = g.put(ctx, g.chooseKey(random), d.value(random, d.valueBytes))
	case insert:
		err = g.insert(ctx, random)
	case scan:
		err = g.scan(ctx, random)
	case remove:
		if key, ok := g.deletes.take(); ok {
			return remove, g.deletes.perform(ctx, key)
		}
		return insert, g.insert(ctx, random)
	case largeGet:
		err = g.get(ctx, d.key(d.large(random.IntN(d.largeKeys))), d.largeBytes)
	case largePut:
		err = g.put(ctx, d.key(d.large(random.IntN(d.largeKeys))), d.value(random, d.largeBytes))
	default:
		key := g.chooseKey(random)
		if err = g.get(ctx, key, d.valueBytes); err == nil {
			err = g.put(ctx, key, d.value(random, d.valueBytes))
		}
	}
	return k, err
}

func (g *generator) chooseKey(random *rand.Rand) string {
	rank := g.chooseRank(random)
	if g.workload.readsLatest {
		stored := g.inserts.stored.Load()
		if uint64(rank) < stored {
			return g.data.key(g.inserts.position(stored - 1 - uint64(rank)))
		}
		rank -= int(stored)
	}
	return g.data.key(g.data.loaded(g.slot(rank)))
}

func (g *generator) chooseRank(random *rand.Rand) int {
	if g.hotShare > 0 && random.Float64() < g.hotShare {
		return 0
	}
	return g.popularity.draw(random)
}

func (g *generator) slot(rank int) int {
	if g.adjacent {
		return rank
	}
	return g.data.scatter(rank)
}

func (g *generator) get(ctx context.Context, key string, length int) error {
	value, err := g.store.Get(ctx, key)
	if err != nil {
		return fmt.Errorf("getting %.40q: %w", key, err)
	}
	if len(value) != length {
		return fmt.Errorf("the value of %.40q has %d bytes, not %d", key, len(value), length)
	}
	return nil
}

func (g *generator) put(ctx context.Context, key string, value []byte) error {
	if err := g.store.Put(ctx, key, value); err != nil {
		return fmt.Errorf("putting %.40q: %w", key, err)
	}
	return nil
}

func (g *generator) insert(ctx context.Context, random *rand.Rand) error {
	n := g.inserts.begin()
	key := g.data.key(g.inserts.position(n))
	err := g.put(ctx, key, g.data.value(random, g.data.valueBytes))
	if g.deletes != nil && err == nil {
		g.deletes.offer(key)
	}
	if g.workload.readsLatest {
		g.inserts.finish(n, err == nil)
	}
	return err
}

// scan asks for a span that holds just the wanted number of loaded keys, so
// the answer has that many rows, whatever was inserted among them.
func (g *generator) scan(ctx context.Context, random *rand.Rand) error {
	w, d := &g.workload, g.data
	wanted := min(w.minRows+random.IntN(w.maxRows-w.minRows+1), d.keys)
	first := min(g.slot(g.chooseRank(random)), d.keys-wanted)
	start := d.key(d.loaded(first))
	rows, valueBytes, err := g.scanner(ctx, start, d.key(d.loaded(first+wanted)), wanted)
	if err != nil {
		return fmt.Errorf("scanning from %.40q: %w", start, err)
	}
	if rows != wanted || valueBytes != wanted*d.valueBytes {
		return fmt.Errorf("the scan from %.40q gave %d rows and %d bytes of values, not %d and %d",
			start, rows, valueBytes, wanted, wanted*d.valueBytes)
	}
	return nil
}
