// Package eval gives requests their meaning: it reads from a view of the store,
// and applies Raft entries to a batch. It owns a range's replicated state, the
// commands that change it, the check of epochs at apply, conditions, counters,
// retry records, transactions' locks, erasures, local indexes and the catch-up log.
//
// Applying reads only the entry and replicated state. It reads no clock and no
// setting, and gives the same result however entries are grouped.
package eval
