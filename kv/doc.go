// Package kv is the vocabulary that clients and nodes share: keys and spans,
// requests and replies, descriptors and the range map, the catalog, errors and
// limits, and the one encoding of each. It has too the rules that both must agree
// on: what a transaction's steps mean, the partition hash, index terms and settings.
//
// It imports no other package of this project and does no I/O.
//
// Throughout the project, a time.Duration named now is a reading of the
// caller's monotonic clock. Readings from different machines are never compared.
package kv
