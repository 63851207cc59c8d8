// Package host is one node, less everything that touches the world. It owns the
// node's replicas, dispatches calls and messages to them, runs their timers,
// stamps their writes, reserves spans for snapshots, and keeps memory in budget.
// For the ranges that it leads, it drives changes and copies, feeds watchers,
// expires keys, and settles abandoned transactions.
//
// It starts no goroutine and reads no clock. A Driver calls it from one loop:
// Advance, then any events, then Flush. Work that needs the disk leaves as a
// Job and comes back as an event. Package node drives it for real, and package
// sim from a seed.
package host
