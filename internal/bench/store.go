package bench

import (
	"context"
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
