// Package split decides when and where a range divides, and leads it through
// the phases. It owns the replicated record of a split under way.
//
// It imports only kv and does no I/O.
package split
