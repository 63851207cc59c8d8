package main

import (
	"context"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/rangekv/rangekv/internal/bench"
	"github.com/rangekv/rangekv/rpc/rangekvv1"
)

// openGRPC returns a store that makes unary calls through generated stubs, on
// connections with the same options for both systems. rangekv gets one to each node.
func (e endpoint) openGRPC(connections int) (store bench.Store, disconnect func(), err error) {
	if e.System == rangekvName {
		connections = len(e.Addrs)
	}
	conns, err := newRotation(connections, func(i int) (*grpc.ClientConn, error) {
		return grpc.NewClient("passthrough:///"+e.Addrs[i%len(e.Addrs)], grpc.WithTransportCredentials(insecure.NewCredentials()),
			grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(etcdRequestBytes)))
	})
	if err != nil {
		return nil, nil, err
	}
	if e.System == rangekvName {
		return rangekvGRPC{conns: conns}, conns.close, nil
	}
	return etcdGRPC{conns: conns}, conns.close, nil
}

type rangekvGRPC struct {
	scanless
	conns *rotation[*grpc.ClientConn]
}

func (s rangekvGRPC) Get(ctx context.Context, key string) ([]byte, error) {
	response, err := rangekvv1.NewKVClient(s.conns.next()).Get(ctx, &rangekvv1.GetRequest{Key: asBytes(key)})
	return response.GetValue(), err
}

func (s rangekvGRPC) Put(ctx context.Context, key string, value []byte) error {
	_, err := rangekvv1.NewKVClient(s.conns.next()).Put(ctx, &rangekvv1.PutRequest{Key: asBytes(key), Value: value})
	return err
}

type etcdGRPC struct {
	scanless
	conns *rotation[*grpc.ClientConn]
}

func (s etcdGRPC) Get(ctx context.Context, key string) ([]byte, error) {
	response, err := etcdserverpb.NewKVClient(s.conns.next()).Range(ctx, &etcdserverpb.RangeRequest{Key: asBytes(key)})
	if err != nil {
		return nil, err
	}
	if len(response.Kvs) == 0 {
		return nil, errNoSuchKey
	}
	return response.Kvs[0].Value, nil
}

func (s etcdGRPC) Put(ctx context.Context, key string, value []byte) error {
	_, err := etcdserverpb.NewKVClient(s.conns.next()).Put(ctx, &etcdserverpb.PutRequest{Key: asBytes(key), Value: value})
	return err
}
