package main

import (
	"context"
	"errors"
	"sync/atomic"
	"unsafe"

	clientv3 "go.etcd.io/etcd/client/v3"
)

var errNoSuchKey = errors.New("no such key")

// etcdStore is a bench.Store that takes its connections in rotation. Reads are
// linearizable, as they are by default, and as rangekv's are.
type etcdStore struct {
	clients []*clientv3.Client
	turn    atomic.Uint32
}

func (s *etcdStore) next() *clientv3.Client { return s.clients[s.turn.Add(1)%uint32(len(s.clients))] }

func (s *etcdStore) close() {
	for _, c := range s.clients {
		_ = c.Close() // the turn is over, whatever this says
	}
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
	// The client wants a string, and is not to be charged a copy for that.
	// The generator never modifies a value.
	_, err := s.next().Put(ctx, key, unsafe.String(unsafe.SliceData(value), len(value)))
	return err
}

func (s *etcdStore) Scan(ctx context.Context, start, end string, limit int) (rows, valueBytes int, err error) {
	response, err := s.next().Get(ctx, start, clientv3.WithRange(end), clientv3.WithLimit(int64(limit)))
	if err != nil {
		return 0, 0, err
	}
	for _, row := range response.Kvs {
		valueBytes += len(row.Value)
	}
	return len(response.Kvs), valueBytes, nil
}
