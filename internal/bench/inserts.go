package bench

import (
	"context"
	"fmt"
	"sort"
	"sync"
	"sync/atomic"
)

// inserts numbers the keys that one run adds, from 0, and knows which of them
// are safe to read.
type inserts struct {
	place func(n uint64) position
	// earlier counts the keys that earlier runs inserted.
	earlier uint64
	begun   atomic.Uint64
	// Every insert below stored has succeeded.
	stored atomic.Uint64

	mu sync.Mutex
	// ahead holds the inserts above stored that have succeeded. It is nil once
	// one has failed, since stored can never pass that one.
	ahead map[uint64]struct{}
}

func newInserts(place func(uint64) position) *inserts {
	return &inserts{place: place, ahead: map[uint64]struct{}{}}
}

// skipEarlier searches the store for the end of earlier runs' inserts, so that
// this run's keys are new.
func (in *inserts) skipEarlier(ctx context.Context, store Store, data *dataset) (err error) {
	const most = 1<<31 - 1
	in.earlier = uint64(sort.Search(most, func(n int) bool {
		var rows int
		if err == nil {
			key := data.key(in.place(uint64(n)))
			rows, _, err = store.Scan(ctx, key, key+"\x00", 1)
		}
		return rows == 0
	}))
	if err != nil {
		return fmt.Errorf("looking for the keys that earlier runs inserted: %w", err)
	}
	return nil
}

func (in *inserts) position(n uint64) position { return in.place(in.earlier + n) }

func (in *inserts) begin() uint64 { return in.begun.Add(1) - 1 }

func (in *inserts) finish(n uint64, succeeded bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if !succeeded || in.ahead == nil {
		in.ahead = nil
		return
	}
	in.ahead[n] = struct{}{}
	for next := in.stored.Load(); ; next = in.stored.Add(1) {
		if _, ok := in.ahead[next]; !ok {
			return
		}
		delete(in.ahead, next)
	}
}
