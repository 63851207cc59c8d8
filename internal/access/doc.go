// Package access owns what users' operations become, given a keyspace's scheme,
// indexes and stripes: which requests they take, and how the answers are put
// together. It also builds, scrubs and verifies global indexes.
//
// Its calls block, but only in a Driver. It does no I/O itself and reads no
// clock, so a session and the simulator run the same code.
package access
