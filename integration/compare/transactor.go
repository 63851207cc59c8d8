package main

import (
	"context"
	"errors"

	"github.com/rangekv/rangekv/client"
	"github.com/rangekv/rangekv/integration/compare/binding"
	"github.com/rangekv/rangekv/internal/bench"
	"github.com/rangekv/rangekv/kv"
)

// transactor is a system's Go client, as the suite "transactions" uses it.
type transactor interface {
	bench.Store
	// Values returns those of at most limit rows, from one snapshot.
	Values(ctx context.Context, start, end string, limit int) ([][]byte, error)
	// putAll writes rows atomically.
	putAll(ctx context.Context, rows []kv.Row) error
	// updatePair reads two keys and writes what update makes of them, in one serializable transaction.
	updatePair(ctx context.Context, keys [2]string, update func(pair) (pair, error)) error
	// watch calls begun once no later put under prefix can be missed, and then
	// event with the value of each. It returns only with an error.
	watch(ctx context.Context, prefix string, begun func(), event func(value []byte)) error
}

// pair is the values of two keys.
type pair [2][]byte

var errWatchEnded = errors.New("the watch ended")

func (e endpoint) openTransactor(ctx context.Context, connections int) (_ transactor, disconnect func(), _ error) {
	store, disconnect, err := e.openClient(ctx, connections)
	if err != nil {
		return nil, nil, err
	}
	if ours, ok := store.(bench.Rangekv); ok {
		return rangekvTransactor{binding.Rangekv{Rangekv: ours}}, disconnect, nil
	}
	return store.(*etcdStore), disconnect, nil
}

// eachPut is a bench.Store that does something else for each put of the workload
// "puts", so that the generator paces and times it.
type eachPut struct {
	scanless
	do func(ctx context.Context, key string, value []byte) error
}

func (eachPut) Get(context.Context, string) ([]byte, error) { return nil, errors.ErrUnsupported }

func (e eachPut) Put(ctx context.Context, key string, value []byte) error {
	return e.do(ctx, key, value)
}

type rangekvTransactor struct {
	binding.Rangekv
}

func (r rangekvTransactor) putAll(ctx context.Context, rows []kv.Row) error {
	puts := make([]client.Op, len(rows))
	for i, row := range rows {
		puts[i] = client.Put(row.Key, row.Value)
	}
	_, err := r.Client.Apply(ctx, puts...)
	return err
}

func (r rangekvTransactor) updatePair(ctx context.Context, keys [2]string, update func(pair) (pair, error)) error {
	return r.Client.Txn(ctx, func(tx *client.Txn) error {
		var old pair
		for i, key := range keys {
			item, err := tx.Get(key)
			if err != nil {
				return err
			}
			old[i] = item.Value
		}
		values, err := update(old)
		if err != nil {
			return err
		}
		return errors.Join(tx.Put(keys[0], values[0]), tx.Put(keys[1], values[1]))
	})
}

func (r rangekvTransactor) watch(ctx context.Context, prefix string, begun func(), event func([]byte)) error {
	for e, err := range r.Client.Watch(ctx, client.Prefix(prefix), client.Progress()) {
		if err != nil {
			return err
		}
		if begun != nil {
			begun()
			begun = nil
		}
		if !e.Progress {
			event(e.Value)
		}
	}
	return errWatchEnded
}
