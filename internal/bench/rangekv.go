package bench

import (
	"context"

	"github.com/rangekv/rangekv/client"
)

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
