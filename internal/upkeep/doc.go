// Package upkeep owns what a leader does for its range besides answering: when
// to collect old versions and retry records, which keys to expire, and the feed
// of its latest writes, which spares watchers the store.
//
// It does no I/O and reads no clock.
package upkeep
