// Package route decides where a request goes and what to do when it fails. It
// owns the descriptor cache, retries, the identity of writes, the judgement of
// whether an outcome is known, and the walking of spans: one range after
// another or, across partitions, all together.
//
// It imports only kv, does no I/O and reads no clock: package session drives
// it over real connections, and the simulator over imagined ones.
package route
