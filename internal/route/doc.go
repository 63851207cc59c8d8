// Package route decides where a request goes and what to do when it fails. It
// owns the descriptor cache, retries, the identity of writes, the judgement of
// whether an outcome is known, and the one walker of spans.
//
// It imports only kv, does no I/O and reads no clock: package session drives
// it over real connections, and the simulator over imagined ones.
package route
