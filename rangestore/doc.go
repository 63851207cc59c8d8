// Package rangestore keeps all of a node's ranges in one Pebble engine. It owns
// the data directory, the key layout, versions, Raft logs, the journal and the
// buffer in front of the engine, and the tables that a snapshot is ingested
// from. docs/storage.md gives the format to the byte.
//
// It is the only importer of Pebble, and knows nothing of what the range states
// and retry records that it stores mean.
//
// Once a store is open its methods return no errors. A node cannot go on with a
// disk that fails or data that is corrupt, so those go to Options.Fatal.
package rangestore
