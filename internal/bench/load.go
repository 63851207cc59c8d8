package bench

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// Loading is not measured, so it has its own bounds on what is in progress.
const (
	maxLoaders      = 256
	maxLoadingBytes = 32 << 20
)

// Load writes the data set of c, and stops at the first error. If report is
// not nil, it is called every second.
func Load(ctx context.Context, store Store, c Config, report func(Progress)) error {
	g, err := newGenerator(store, c)
	if err != nil {
		return err
	}
	keys := c.Keys + g.data.largeKeys
	var begun, stored atomic.Int64
	defer watch(report, func() (Progress, int64) {
		n := stored.Load()
		return Progress{Phase: Loading, Fraction: float64(n) / float64(keys)}, n
	})()
	loaders, ctx := errgroup.WithContext(ctx)
	for loader := range min(maxLoaders, maxLoadingBytes/(c.KeyBytes+c.ValueBytes)) {
		loaders.Go(func() error {
			random := rand.New(rand.NewPCG(c.Seed, uint64(loader)))
			for slot := begun.Add(1) - 1; slot < int64(keys); slot = begun.Add(1) - 1 {
				if err := g.load(ctx, int(slot), random); err != nil {
					return err
				}
				stored.Add(1)
			}
			return nil
		})
	}
	if err := loaders.Wait(); err != nil {
		return fmt.Errorf("the load stopped with %d of %d keys in: %w", stored.Load(), keys, err)
	}
	return nil
}

// load writes the nth key of the data set. Those of large values come last.
func (g *generator) load(ctx context.Context, n int, random *rand.Rand) error {
	d := g.data
	if n < d.keys {
		return g.put(ctx, d.key(d.loaded(n)), d.value(random, d.valueBytes))
	}
	return g.put(ctx, d.key(d.large(n-d.keys)), d.value(random, d.largeBytes))
}
