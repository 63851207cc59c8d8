// Package client is the Go API of rangekv.
//
// A Client sends each request straight to the leader of the key's range, or
// through another node when it cannot reach that one. Concurrent requests
// share one stream to each node and are batched as they queue, so use one
// Client for a whole program.
//
// Every operation is strictly serializable. The client retries through
// failovers and splits, and a retried write applies once. If it must give up,
// the error matches ErrUnknownOutcome when the write may have been applied;
// after any other error it was not.
//
// Returned values belong to the caller, and arguments are the caller's again
// on return.
package client
