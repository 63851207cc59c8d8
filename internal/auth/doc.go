// Package auth owns credentials: making and reloading certificates, making and
// recognising tokens, and what a token may send and be told on a client's stream.
//
// What a grant allows of users' operations is enforced in package access. It imports only kv.
package auth
