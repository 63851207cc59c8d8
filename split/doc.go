// Package split decides when and where a range divides: by size, and from a
// sample of the keys that it works on. Package change carries a split out.
//
// It imports only kv and does no I/O.
package split
