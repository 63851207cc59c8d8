package main

import (
	"bytes"
	"context"
	"encoding/base64"
	"net/http"

	"github.com/rangekv/rangekv/internal/bench"
)

const rangekvKeyPath = "/v1/kv/default/"

func (e endpoint) openHTTP(ctx context.Context, callers int) (store bench.Store, disconnect func(), err error) {
	pool, err := newHTTPPool(ctx, e.HTTPAddrs, callers)
	if err != nil {
		return nil, nil, err
	}
	if e.System == rangekvName {
		return rangekvHTTP{httpPool: pool}, pool.all.close, nil
	}
	return etcdHTTP{httpPool: pool}, pool.all.close, nil
}

type rangekvHTTP struct {
	scanless
	*httpPool
}

func (s rangekvHTTP) Get(ctx context.Context, key string) ([]byte, error) {
	c := s.take()
	defer s.release(c)
	value, err := c.exchange(ctx, http.MethodGet, rangekvKeyPath, key, nil)
	return bytes.Clone(value), err
}

func (s rangekvHTTP) Put(ctx context.Context, key string, value []byte) error {
	c := s.take()
	defer s.release(c)
	_, err := c.exchange(ctx, http.MethodPut, rangekvKeyPath, key, value)
	return err
}

// etcdHTTP writes and reads the gateway's JSON directly, so that etcd is not
// charged for a general parser in the client.
type etcdHTTP struct {
	scanless
	*httpPool
}

func (s etcdHTTP) Get(ctx context.Context, key string) ([]byte, error) {
	c := s.take()
	defer s.release(c)
	c.body = append(appendBase64(c.body[:0], `{"key":"`, asBytes(key)), `"}`...)
	response, err := c.exchange(ctx, http.MethodPost, "/v3/kv/range", "", c.body)
	if err != nil {
		return nil, err
	}
	return gatewayValue(response)
}

func (s etcdHTTP) Put(ctx context.Context, key string, value []byte) error {
	c := s.take()
	defer s.release(c)
	c.body = appendBase64(c.body[:0], `{"key":"`, asBytes(key))
	c.body = append(appendBase64(c.body, `","value":"`, value), `"}`...)
	_, err := c.exchange(ctx, http.MethodPost, "/v3/kv/put", "", c.body)
	return err
}

func appendBase64(b []byte, before string, data []byte) []byte {
	return base64.StdEncoding.AppendEncode(append(b, before...), data)
}

// gatewayValue returns the value in a response to a range of one key. The
// gateway leaves out a value that is empty.
func gatewayValue(response []byte) ([]byte, error) {
	_, rows, found := bytes.Cut(response, []byte(`"kvs":`))
	if !found {
		return nil, errNoSuchKey
	}
	_, rest, _ := bytes.Cut(rows, []byte(`"value":"`))
	encoded, _, _ := bytes.Cut(rest, []byte(`"`))
	return base64.StdEncoding.AppendDecode(nil, encoded)
}
