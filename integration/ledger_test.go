package integration

import (
	"context"
	byteorder "encoding/binary"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/rangekv/rangekv/client"
	"github.com/rangekv/rangekv/internal/bench"
)

// ledger is a benchmark's store that notices a lost write. It stamps each value
// with the tick at which its put began.
type ledger struct {
	bench.Rangekv
	f        *fixture
	config   bench.Config
	clock    atomic.Uint64
	accounts sync.Map
	// keys are in order.
	keys []string
}

// account has the puts of a key that no later, acknowledged put has replaced, oldest first.
type account struct {
	mu       sync.Mutex
	standing []put
	uses     int
}

type put struct{ began, ended uint64 }

// fill writes a data set of Zipfian popularity.
func (f *fixture) fill(keys int, valueBytes bench.Bytes) *ledger {
	f.t.Helper()
	l := &ledger{Client: f.client, f: f, config: bench.DefaultConfig()}
	l.config.Keys, l.config.ValueBytes = keys, valueBytes
	must(f.t, bench.Load(f.ctx, l, l.config, nil))
	for key := range l.accounts.Range {
		l.keys = append(l.keys, key.(string))
	}
	slices.Sort(l.keys)
	return l
}

// boundaries returns the keys that cut the data set into equal parts.
func (l *ledger) boundaries(parts int) (keys []string) {
	for i := 1; i < parts; i++ {
		keys = append(keys, l.keys[i*len(l.keys)/parts])
	}
	return keys
}

func (l *ledger) account(key string) *account {
	a, ok := l.accounts.Load(key)
	if !ok {
		a, _ = l.accounts.LoadOrStore(key, new(account))
	}
	return a.(*account)
}

func (l *ledger) Put(ctx context.Context, key string, value []byte) error {
	a := l.account(key)
	a.mu.Lock()
	pending := put{began: l.clock.Add(1), ended: math.MaxUint64}
	a.standing = append(a.standing, pending)
	a.uses++
	a.mu.Unlock()
	value = slices.Clone(value)
	byteorder.BigEndian.PutUint64(value, pending.began)
	if err := l.Rangekv.Put(ctx, key, value); err != nil {
		return err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.standing[slices.Index(a.standing, pending)].ended = l.clock.Add(1)
	a.standing = slices.DeleteFunc(a.standing, func(p put) bool { return p.ended < pending.began })
	return nil
}

// Get checks as it goes, since the next put of a popular key would hide a loss.
func (l *ledger) Get(ctx context.Context, key string) ([]byte, error) {
	a := l.account(key)
	a.mu.Lock()
	oldest := a.standing[0].began
	a.uses++
	a.mu.Unlock()
	value, err := l.Rangekv.Get(ctx, key)
	if err == nil && stampOf(value) < oldest {
		err = fmt.Errorf("it has the put from tick %d, but all before tick %d were replaced", stampOf(value), oldest)
	}
	return value, err
}

func stampOf(value []byte) uint64 { return byteorder.BigEndian.Uint64(value) }

// audit checks that each key has a put that still stands, and then the cluster's
// invariants. No put may be in progress.
func (l *ledger) audit() {
	f := l.f
	f.t.Helper()
	found := 0
	for item, err := range f.client.Scan(f.ctx, client.Span{}) {
		must(f.t, err)
		if _, ours := slices.BinarySearch(l.keys, item.Key); !ours {
			continue
		}
		found++
		standing, stamp := l.account(item.Key).standing, stampOf(item.Value)
		if !slices.ContainsFunc(standing, func(p put) bool { return p.began == stamp }) {
			f.t.Fatalf("%s has the put from tick %d, want one of %v", item.Key, stamp, standing)
		}
	}
	if found != len(l.keys) {
		f.t.Fatalf("%d keys are left of %d", found, len(l.keys))
	}
	f.awaitWhole()
	f.check()
}
