// Package txn owns what a transaction's caller does: buffering its reads and
// writes, committing them across ranges, working out its results, and settling
// one that was abandoned. docs/transactions.md gives the protocol.
//
// Each of those is a route.Procedure. It does no I/O and reads no clock.
package txn
