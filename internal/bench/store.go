package bench

import (
	"context"

	"github.com/rangekv/rangekv/client"
)

// Store is a database under load. It is safe for concurrent use, and its
// methods return once their context ends.
type Store interface {
	// Get returns a key's value. A missing key is an error.
	Get(ctx context.Context, key string) ([]byte, error)
	// Put sets a key's value, which it must not modify.
	Put(ctx context.Context, key string, value []byte) error
	// Scan reads at most limit rows, from start up to but excluding end, and
	// returns their number and the total length of their values.
	Scan(ctx context.Context, start, end string, limit int) (rows, valueBytes int, err error)
}

// Deleter is a Store that can run the workload "deletes".
type Deleter interface {
	// Delete removes a key that exists.
	Delete(ctx context.Context, key string) error
}

// ReverseScanner is a Store that can run the workload "reverse".
type ReverseScanner interface {
	// ReverseScan is Scan, descending from the end of the span.
	ReverseScan(ctx context.Context, start, end string, limit int) (rows, valueBytes int, err error)
}

// Rangekv is the Store of one keyspace, through the Go client.
type Rangekv struct {
	Client *client.Client
}

// Get implements Store.
func (r Rangekv) Get(ctx context.Context, key string) ([]byte, error) {
	item, err := r.Client.Get(ctx, key)
	return item.Value, err
}

// Put implements Store.
func (r Rangekv) Put(ctx context.Context, key string, value []byte) error {
	_, err := r.Client.Put(ctx, key, value)
	return err
}

// Scan implements Store.
func (r Rangekv) Scan(ctx context.Context, start, end string, limit int) (rows, valueBytes int, err error) {
	return r.scan(ctx, client.Span{Start: start, End: end}, client.Limit(limit))
}

// ReverseScan implements ReverseScanner.
func (r Rangekv) ReverseScan(ctx context.Context, start, end string, limit int) (rows, valueBytes int, err error) {
	return r.scan(ctx, client.Span{Start: start, End: end}, client.Limit(limit), client.Reverse())
}

// Delete implements Deleter.
func (r Rangekv) Delete(ctx context.Context, key string) error { return r.Client.Delete(ctx, key) }

func (r Rangekv) scan(ctx context.Context, span client.Span, options ...client.ReadOption) (rows, valueBytes int, err error) {
	for item, err := range r.Client.Scan(ctx, span, options...) {
		if err != nil {
			return 0, 0, err
		}
		rows++
		valueBytes += len(item.Value)
	}
	return rows, valueBytes, nil
}
