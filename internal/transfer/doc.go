// Package transfer copies a stream of chunks from one node to another over a
// network that may lose, repeat and reorder them. Chunks are checksummed, and a
// copy resumes from the last good one. A Throttle paces all of a node's copies.
//
// It imports only kv, does no I/O and reads no clock.
package transfer
