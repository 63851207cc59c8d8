package client

import "github.com/rangekv/rangekv/kv"

// Errors to test for with errors.Is. A request that its context ended also
// matches the context's error.
var (
	// ErrNotFound means that the key does not exist.
	ErrNotFound = kv.Errorf(kv.NotFound, "no such key")
	// ErrConditionFailed means that a conditional write changed nothing.
	ErrConditionFailed = kv.Errorf(kv.ConditionFailed, "condition failed")
	// ErrUnknownOutcome means that a write may or may not have been applied.
	ErrUnknownOutcome = kv.Errorf(kv.UnknownOutcome, "outcome unknown")
	// ErrUnavailable means that the request failed with no effect.
	ErrUnavailable = kv.Errorf(kv.Unavailable, "unavailable")
	// ErrOverloaded means that the cluster was too busy, and the request had no effect.
	ErrOverloaded = kv.Errorf(kv.Overloaded, "overloaded")
	// ErrDiskFull means that a replica's disk is nearly full, and the write had no effect.
	ErrDiskFull = kv.Errorf(kv.DiskFull, "disk full")
	// ErrHistoryGone means that the revision is older than the history kept.
	ErrHistoryGone = kv.Errorf(kv.HistoryGone, "history gone")
	// ErrTooLarge means that a key or value is over its limit.
	ErrTooLarge = kv.Errorf(kv.TooLarge, "too large")
	// ErrInvalid means that the request is malformed.
	ErrInvalid = kv.Errorf(kv.Invalid, "invalid request")
	// ErrNoKeyspace means that the keyspace does not exist.
	ErrNoKeyspace = kv.Errorf(kv.NoKeyspace, "no such keyspace")
	// ErrNoIndex means that the index does not exist.
	ErrNoIndex = kv.Errorf(kv.NoIndex, "no such index")
	// ErrIndexNotReady means that a query came before its global index was built, or that the build failed.
	ErrIndexNotReady = kv.Errorf(kv.Refused, "the index is not ready")
	// ErrDuplicate means that a write changed nothing, since another key has the same value in a unique index.
	ErrDuplicate = kv.Errorf(kv.Duplicate, "duplicate value")
	// ErrTooWide means that the request is over its keyspace's fan-out budget.
	ErrTooWide = kv.Errorf(kv.TooWide, "over the fan-out budget")
	// ErrUnauthenticated means that the token is missing, wrong or revoked, or that the nodes' certificates are not to be trusted.
	ErrUnauthenticated = kv.Errorf(kv.Unauthenticated, "unauthenticated")
	// ErrForbidden means that the request is outside the token's grant.
	ErrForbidden = kv.Errorf(kv.Forbidden, "permission denied")
	// ErrNotCounter means that Incr met a value that is not a decimal number.
	ErrNotCounter = kv.Errorf(kv.NotCounter, "not a counter")
	// ErrOverflow means that Incr would have left the range of an int64.
	ErrOverflow = kv.Errorf(kv.Overflow, "counter overflow")
)
