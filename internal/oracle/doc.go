// Package oracle owns revisions: cluster time, the issuing of revisions below a
// replicated ceiling, and a node's calls for them.
//
// It imports only kv, does no I/O and reads no clock.
package oracle
