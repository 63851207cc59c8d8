//go:build acceptance

package integration

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rangekv/rangekv/client"
	"github.com/rangekv/rangekv/kv"
)

const (
	layoutCallers = 256
	tenantKeys    = 100
)

func tenantOf(i int) string { return fmt.Sprintf("t%06d/", i/tenantKeys) }

func layoutKey(i int) string { return fmt.Sprintf("%s%02d", tenantOf(i), i%tenantKeys) }

func layoutValue(n int) []byte {
	return fmt.Appendf(nil, `{"n":%d,"rest":"%s"}`, n, strings.Repeat("x", 80))
}

// rate returns the operations a second of some callers.
func (f *fixture) rate(callers int, span time.Duration, operation func() error) float64 {
	started := time.Now()
	l := f.startLoad(callers, 0, func(int) error { return operation() })
	time.Sleep(span)
	return float64(l.stop()) / time.Since(started).Seconds()
}

// filled creates a keyspace, cuts one of the range scheme into even ranges, and writes keys to it.
func (f *fixture) filled(name string, keys, ranges int, flags ...string) *client.Client {
	f.t.Helper()
	f.run(append([]string{"keyspace", "create", name}, flags...)...)
	keyspace, err := f.admin.FreshKeyspace(f.ctx, name)
	must(f.t, err)
	var boundaries []string
	for i := 1; i < ranges; i++ {
		boundaries = append(boundaries, layoutKey(i*keys/ranges))
	}
	must(f.t, f.admin.Split(f.ctx, keyspace, boundaries...))
	c := f.client.Keyspace(name)
	var next atomic.Int64
	var callers errgroup.Group
	for range 4 * layoutCallers {
		callers.Go(func() (err error) {
			for i := int(next.Add(1)) - 1; i < keys && err == nil; i = int(next.Add(1)) - 1 {
				_, err = c.Put(f.ctx, layoutKey(i), layoutValue(i))
			}
			return err
		})
	}
	must(f.t, callers.Wait())
	return c
}

func (f *fixture) rangesOf(name string) (ranges int) {
	for _, r := range f.survey().Ranges {
		if r.Keyspace == name {
			ranges++
		}
	}
	return ranges
}

func TestAcceptancePointOperationsCostTheSameOnEveryScheme(t *testing.T) {
	const keys, rounds = 100_000, 40
	for _, scheme := range []string{kv.HashScheme, kv.RingScheme} {
		t.Run(scheme, func(t *testing.T) {
			f := startCluster(t)
			hashed := f.filled("hashed", keys, 1, "--scheme", scheme)
			ranges := f.rangesOf("hashed")
			ordered := f.filled("ordered", keys, ranges)
			value := layoutValue(0)
			for name, operation := range map[string]func(*client.Client) error{
				"gets": func(c *client.Client) error { return errorOf(c.Get(f.ctx, layoutKey(rand.IntN(keys)))) },
				"puts": func(c *client.Client) error { return errorOf(c.Put(f.ctx, layoutKey(rand.IntN(keys)), value)) },
			} {
				// Many short turns share the stores' background work evenly.
				var rates [2]float64
				for turn := range 2 * rounds {
					c := []*client.Client{hashed, ordered}[turn%2]
					rates[turn%2] += f.rate(layoutCallers, time.Second/8, func() error { return operation(c) }) / rounds
				}
				keepsUp(t, fmt.Sprintf("%s on %d ranges, beside %d of the range scheme", name, ranges, f.rangesOf("ordered")), rates[0], rates[1], 0.9)
			}
		})
	}
}

func errorOf[T any](_ T, err error) error { return err }

func wantItems(want int, items iter.Seq2[client.Item, error]) error {
	got := 0
	for _, err := range items {
		if got++; err != nil {
			return err
		}
	}
	if got != want {
		return fmt.Errorf("got %d items, want %d", got, want)
	}
	return nil
}

// layoutTrial times operations on keyspaces of one size. They fail only by giving wrong results.
type layoutTrial struct {
	*fixture
	keys int
}

func forEachSize(t *testing.T, try func(layoutTrial)) {
	t.Helper()
	for _, keys := range []int{100_000, 1_000_000} {
		t.Run(fmt.Sprint(keys), func(t *testing.T) {
			f := startNodesFor(t, 3, 10*time.Minute)
			f.found()
			try(layoutTrial{f, keys})
		})
	}
}

// time logs the rate of an operation, given a key that has at least 50 after it.
func (l layoutTrial) time(what string, callers int, operation func(i int) error) {
	l.t.Logf("%s: %.0f a second", what, l.rate(callers, 3*time.Second/2, func() error { return operation(rand.IntN(l.keys - 50)) }))
}

func (l layoutTrial) once(what string, do func()) {
	started := time.Now()
	do()
	l.t.Logf("%s: %.2f s", what, time.Since(started).Seconds())
}

func TestAcceptanceScansOnEveryScheme(t *testing.T) {
	forEachSize(t, func(l layoutTrial) {
		for name, flags := range map[string][]string{
			"range": nil, "hash": {"--scheme", "hash"}, "ring": {"--scheme", "ring"}, "composite": {"--scheme", "hash", "--separator", "/"},
		} {
			c := l.filled(name, l.keys, 1, flags...)
			l.once(name+", a scan of every key", func() { must(l.t, wantItems(l.keys, c.Scan(l.ctx, client.Span{}))) })
			l.time(name+", scans of 50 rows", 32, func(i int) error {
				return wantItems(50, c.Scan(l.ctx, client.Span{Start: layoutKey(i)}, client.Limit(50)))
			})
			l.time(name+", scans of a tenant", 32, func(i int) error { return wantItems(tenantKeys, c.Scan(l.ctx, client.Prefix(tenantOf(i)))) })
		}
	})
}

func TestAcceptanceIndexesAndStripes(t *testing.T) {
	forEachSize(t, func(l layoutTrial) {
		c := l.filled("rows", l.keys, 8)
		add := func(int) error { return c.Add(l.ctx, "counter", 1) }
		must(l.t, add(0))
		for _, stripes := range []string{"1", "8"} {
			l.run("stripe", "--keyspace", "rows", "counter", stripes)
			l.time(stripes+" stripes, adds", layoutCallers, add)
			l.time(stripes+" stripes, gets", layoutCallers, func(int) error { return errorOf(c.Get(l.ctx, "counter")) })
		}
		// Each put changes its key's term, to one beyond those that the queries ask for.
		var puts atomic.Int64
		put := func(i int) error {
			return errorOf(c.Put(l.ctx, fmt.Sprint(layoutKey(i), "+"), layoutValue(l.keys+int(puts.Add(1)))))
		}
		l.time("no index, puts", layoutCallers, put)
		for name, flags := range map[string][]string{"local": {"--local"}, "global": nil} {
			l.once(name+" index, built", func() {
				l.run(append([]string{"index", "create", "--keyspace", "rows", name, "--field", "n"}, flags...)...)
			})
			l.await("the index's first scrub", func() bool {
				keyspace, err := l.admin.FreshKeyspace(l.ctx, "rows")
				return err == nil && (keyspace.Indexes[0].Local || keyspace.Indexes[0].Scrubbed != 0)
			})
			l.time(name+" index, queries of a value", 32, func(i int) error { return wantItems(1, c.Query(l.ctx, name, client.Equal(i))) })
			l.time(name+" index, queries of 50 rows", 32, func(i int) error { return wantItems(50, c.Query(l.ctx, name, client.Between(i, i+50))) })
			l.time(name+" index, puts", layoutCallers, put)
			l.once(name+" index, checked", l.check)
			l.run("index", "drop", "--keyspace", "rows", name)
		}
	})
}
