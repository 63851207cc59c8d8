package client_test

import (
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rangekv/rangekv/client"
	"github.com/rangekv/rangekv/kv"
)

func (l layout) stripe(t *testing.T, key string, stripes int) {
	t.Helper()
	must(t, l.admin.Session.In(t.Context()).Stripe(l.name, key, stripes))
}

func TestStripedCounters(t *testing.T) {
	t.Parallel()
	l, ctx := newLayout(t, kv.KeyspaceSpec{Scheme: kv.HashScheme, Buckets: 2}), t.Context()
	// striped returns a counter of 10, most of which is in its stripes.
	striped := func(t *testing.T) string {
		t.Helper()
		l.stripe(t, t.Name(), 3)
		for range 5 {
			must(t, l.Add(ctx, t.Name(), 2))
		}
		return t.Name()
	}

	t.Run("stay exact as their stripes change", func(t *testing.T) {
		key := t.Name()
		var added atomic.Int64
		var stop atomic.Bool
		var returned sync.Map
		var writers sync.WaitGroup
		defer writers.Wait()
		defer stop.Store(true)
		for i := range 6 {
			writers.Go(func() {
				for ; !stop.Load(); added.Add(1) {
					var err error
					if i%2 == 0 {
						err = l.Add(ctx, key, 1)
					} else {
						floor, n := added.Load(), int64(0)
						n, err = l.Incr(ctx, key, 1)
						if _, repeated := returned.LoadOrStore(n, true); repeated || n <= floor {
							t.Errorf("Incr returned %d after %d increments; repeated: %t", n, floor, repeated)
						}
					}
					if err != nil {
						t.Error(err)
					}
				}
			})
		}
		for _, stripes := range []int{4, 8, 1, 2} {
			l.stripe(t, key, stripes)
			goal := added.Load() + 50
			await(t, "more increments", func() bool { return added.Load() >= goal })
		}
		stop.Store(true)
		writers.Wait()
		total := fmt.Sprint(added.Load())
		wantValue(t, l.Client, key, total)
		wantScan(t, l.Client, key+"="+total, client.Prefix(key))
		l.stripe(t, key, 1)
		wantValue(t, l.Client, key, total)
	})

	t.Run("are whole in transactions", func(t *testing.T) {
		key := striped(t)
		result, err := l.Apply(ctx, client.Incr(key, 1))
		if must(t, err); string(result.Items[0].Value) != "11" {
			t.Errorf("Apply gave %q, want 11", result.Items[0].Value)
		}
		var n int64
		must(t, l.Txn(ctx, func(tx *client.Txn) (err error) {
			n, err = tx.Incr(key, 1)
			return err
		}))
		if wantValue(t, l.Client, key, "12"); n != 12 {
			t.Errorf("Txn gave %d, want 12", n)
		}
	})

	t.Run("have the revision of their last increment", func(t *testing.T) {
		key := striped(t)
		seen, err := l.Get(ctx, key)
		must(t, err)
		must(t, l.Add(ctx, key, 1))
		wantValue(t, l.Client, key, "10", client.At(seen.Revision))
		wantError(t, errOf(l.Put(ctx, key, []byte("0"), client.IfRevision(seen.Revision))), client.ErrConditionFailed)
		seen, err = l.Get(ctx, key)
		must(t, err)
		must(t, errOf(l.Put(ctx, key, []byte("100"), client.IfRevision(seen.Revision))))
		must(t, l.Add(ctx, key, 1))
		wantValue(t, l.Client, key, "101")
	})

	t.Run("go with a delete", func(t *testing.T) {
		for _, op := range []client.Op{client.Delete(t.Name()), client.DeleteSpan(client.Prefix(t.Name()))} {
			key := striped(t)
			wantValue(t, l.Client, key, "10")
			must(t, errOf(l.Apply(ctx, op)))
			must(t, l.Add(ctx, key, 1))
			wantValue(t, l.Client, key, "1")
			must(t, l.Delete(ctx, key))
		}
	})

	t.Run("refuse to overflow", func(t *testing.T) {
		key := striped(t)
		wantError(t, l.Add(ctx, key, math.MaxInt64), client.ErrOverflow)
		wantValue(t, l.Client, key, "10")
	})

	t.Run("have no TTL", func(t *testing.T) {
		must(t, errOf(l.Put(ctx, t.Name(), []byte("1"), client.TTL(time.Hour))))
		if err := l.admin.Session.In(ctx).Stripe(l.name, t.Name(), 2); kv.CodeOf(err) != kv.Refused {
			t.Errorf("striping a counter that expires gave %v, want a refusal", err)
		}
	})
}
