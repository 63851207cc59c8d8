// Package liveness owns the support that nodes give each other, from which
// every range's lease is built.
//
// By answering a heartbeat, a node promises for a while not to help replace the
// sender. Each unbroken run of promises has a number. A follower puts that
// number on its Raft acknowledgements, which ties the promise to one range and
// term, and a leader counts only numbers that match. So an idle range needs no
// messages of its own, and a lapse or a restart voids every promise at once.
//
// It imports only kv, does no I/O and reads no clock.
package liveness
