// Package loader writes a stream of rows into a keyspace, for import and restore.
//
// It owns the shape of the writes, the rule that the last row for a key wins, the
// splits that are made ahead of the data, and the account of how far a load got.
// Its memory does not grow with the stream.
//
// Rows are taken a chunk at a time. A chunk is sorted and cut into batches, each
// of which is a transaction within one range. Several chunks are in flight, but
// never two that share a key.
package loader
