package bench

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"
)

var errMissing = errors.New("no such key")

// request is what a fakeStore was asked.
type request struct {
	kind    kind
	key     string
	limit   int
	reverse bool
}

// fakeStore is an ordered store in memory, for use in a synctest bubble.
type fakeStore struct {
	// serve, if set, says how long the nth request takes and whether it fails.
	serve func(n int) (time.Duration, error)

	mu       sync.Mutex
	keys     []string
	values   map[string][]byte
	requests []request
}

func (s *fakeStore) await(ctx context.Context, r request) error {
	s.mu.Lock()
	n := len(s.requests)
	s.requests = append(s.requests, r)
	s.mu.Unlock()
	if s.serve == nil {
		return nil
	}
	latency, err := s.serve(n)
	select {
	case <-time.After(latency):
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *fakeStore) Get(ctx context.Context, key string) ([]byte, error) {
	if err := s.await(ctx, request{kind: get, key: key}); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	value, ok := s.values[key]
	if !ok {
		return nil, errMissing
	}
	return value, nil
}

func (s *fakeStore) Put(ctx context.Context, key string, value []byte) error {
	if err := s.await(ctx, request{kind: put, key: key}); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if i, found := slices.BinarySearch(s.keys, key); !found {
		s.keys = slices.Insert(s.keys, i, key)
	}
	s.values[key] = value
	return nil
}

func (s *fakeStore) Scan(ctx context.Context, start, end string, limit int) (rows, valueBytes int, err error) {
	return s.scan(ctx, request{kind: scan, key: start, limit: limit}, end)
}

func (s *fakeStore) ReverseScan(ctx context.Context, start, end string, limit int) (rows, valueBytes int, err error) {
	return s.scan(ctx, request{kind: scan, key: start, limit: limit, reverse: true}, end)
}

func (s *fakeStore) Delete(ctx context.Context, key string) error {
	if err := s.await(ctx, request{kind: remove, key: key}); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	i, found := slices.BinarySearch(s.keys, key)
	if !found {
		return errMissing
	}
	s.keys = slices.Delete(s.keys, i, i+1)
	delete(s.values, key)
	return nil
}

func (s *fakeStore) scan(ctx context.Context, r request, end string) (rows, valueBytes int, err error) {
	if err := s.await(ctx, r); err != nil {
		return 0, 0, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	from, _ := slices.BinarySearch(s.keys, r.key)
	to, _ := slices.BinarySearch(s.keys, end)
	rows = min(to-from, r.limit)
	for _, key := range s.keys[from:][:rows] {
		valueBytes += len(s.values[key])
	}
	return rows, valueBytes, nil
}

// instantStore answers at once and allocates nothing.
type instantStore struct{ value []byte }

func (s instantStore) Get(context.Context, string) ([]byte, error) { return s.value, nil }

func (instantStore) Put(context.Context, string, []byte) error { return nil }

func (s instantStore) Scan(_ context.Context, _, _ string, limit int) (rows, valueBytes int, err error) {
	return limit, limit * len(s.value), nil
}

func (s instantStore) ReverseScan(ctx context.Context, start, end string, limit int) (rows, valueBytes int, err error) {
	return s.Scan(ctx, start, end, limit)
}

func (instantStore) Delete(context.Context, string) error { return nil }
