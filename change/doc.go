// Package change owns the phases in which a range splits, merges or moves a
// replica: the replicated Record of the one change under way, the Commands that
// advance it, and the Driver that a leader follows.
//
// Every phase is durable and every step may be repeated, so whichever replica
// leads next carries on. docs/ranges.md walks through each kind.
//
// It imports only kv and does no I/O.
package change
