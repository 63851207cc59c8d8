// Package txn owns what a transaction's caller does: buffering its reads and
// writes, committing them across ranges, and settling one that was abandoned. docs/transactions.md gives the protocol.
//
// The last two are each a route.Procedure. It does no I/O and reads no clock.
package txn
