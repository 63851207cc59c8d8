package main

import (
	"context"
	"errors"

	clientv3 "go.etcd.io/etcd/client/v3"
)

var errNoSuchKey = errors.New("no such key")

// etcdStore is a bench.Store that takes its connections in rotation. Reads are
// linearizable, as they are by default, and as rangekv's are.
type etcdStore struct {
	*rotation[*clientv3.Client]
}

// openEtcd gives each connection all of addrs.
func openEtcd(addrs []string, connections int) (*etcdStore, error) {
	clients, err := newRotation(connections, func(int) (*clientv3.Client, error) { return dialEtcd(addrs...) })
	return &etcdStore{clients}, err
}

func (s *etcdStore) Get(ctx context.Context, key string) ([]byte, error) {
	response, err := s.next().Get(ctx, key)
	if err != nil {
		return nil, err
	}
	if len(response.Kvs) == 0 {
		return nil, errNoSuchKey
	}
	return response.Kvs[0].Value, nil
}

func (s *etcdStore) Put(ctx context.Context, key string, value []byte) error {
	_, err := s.next().Put(ctx, key, asString(value))
	return err
}

func (s *etcdStore) Scan(ctx context.Context, start, end string, limit int) (rows, valueBytes int, err error) {
	return sumRows(s.scan(ctx, start, end, limit))
}

func (s *etcdStore) ReverseScan(ctx context.Context, start, end string, limit int) (rows, valueBytes int, err error) {
	return sumRows(s.scan(ctx, start, end, limit, clientv3.WithSort(clientv3.SortByKey, clientv3.SortDescend)))
}

func (s *etcdStore) Values(ctx context.Context, start, end string, limit int) (values [][]byte, err error) {
	response, err := s.scan(ctx, start, end, limit)
	if err != nil {
		return nil, err
	}
	for _, row := range response.Kvs {
		values = append(values, row.Value)
	}
	return values, nil
}

func (s *etcdStore) Delete(ctx context.Context, key string) error {
	response, err := s.next().Delete(ctx, key)
	if err == nil && response.Deleted == 0 {
		return errNoSuchKey
	}
	return err
}

func (s *etcdStore) scan(ctx context.Context, start, end string, limit int, more ...clientv3.OpOption) (*clientv3.GetResponse, error) {
	return s.next().Get(ctx, start, append(more, clientv3.WithRange(end), clientv3.WithLimit(int64(limit)))...)
}

func sumRows(response *clientv3.GetResponse, err error) (rows, valueBytes int, _ error) {
	if err != nil {
		return 0, 0, err
	}
	for _, row := range response.Kvs {
		valueBytes += len(row.Value)
	}
	return len(response.Kvs), valueBytes, nil
}
