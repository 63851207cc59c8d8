// Package trial compares a keyspace's layout with the one that another scheme
// would give its keys. It takes them one at a time, in any order, and keeps
// only counts and a bounded sample.
//
// It imports only kv and rebalance, and does no I/O.
package trial
