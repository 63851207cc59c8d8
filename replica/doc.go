// Package replica is one node's member of one range's Raft group. It owns the
// group, its lease, its elections, its log's length, and the queue in which a
// leader orders writes and makes reads wait.
//
// It starts no goroutine and reads no clock. The host calls a replica's
// methods from one loop, calls Flush, and carries out the Effects. Only a Gate
// and a KeyFilter are shared with other goroutines. The one read of the store
// is Raft's own, of old entries for a follower that is behind.
package replica
