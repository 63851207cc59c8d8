// Package control is the work of the system range's leader: the directory of
// ranges, the catalog of nodes, keyspaces, indexes, placements and settings,
// tokens, events, readers' pins, the oracle's ceiling, and asking the rebalancer what to do.
//
// A Control lives for one term. It decides from its copy of the system range's
// keys, changes that copy at once, and answers only when the same changes have
// been replicated. It does no I/O and reads no clock.
package control
