package main

import (
	"context"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"

	"github.com/rangekv/rangekv/kv"
)

func (s *etcdStore) putAll(ctx context.Context, rows []kv.Row) error {
	puts := make([]clientv3.Op, len(rows))
	for i, row := range rows {
		puts[i] = clientv3.OpPut(row.Key, asString(row.Value))
	}
	_, err := s.next().Txn(ctx).Then(puts...).Commit()
	return err
}

// updatePair prefetches, so that both reads take one request.
func (s *etcdStore) updatePair(ctx context.Context, keys [2]string, update func(pair) (pair, error)) error {
	_, err := concurrency.NewSTM(s.next(), func(stm concurrency.STM) error {
		values, err := update(pair{asBytes(stm.Get(keys[0])), asBytes(stm.Get(keys[1]))})
		for i, key := range keys {
			stm.Put(key, asString(values[i]))
		}
		return err
	}, concurrency.WithIsolation(concurrency.Serializable), concurrency.WithAbortContext(ctx), concurrency.WithPrefetch(keys[:]...))
	return err
}

func (s *etcdStore) watch(ctx context.Context, prefix string, begun func(), event func([]byte)) error {
	for response := range s.next().Watch(ctx, prefix, clientv3.WithPrefix(), clientv3.WithCreatedNotify()) {
		if err := response.Err(); err != nil {
			return err
		}
		if response.Created {
			begun()
		}
		for _, e := range response.Events {
			event(e.Kv.Value)
		}
	}
	return errWatchEnded
}
