// Package session drives a router over real connections, and offers it as
// blocking calls. The Go client, the gateway, the commands and a node that
// forwards all go through it.
//
// It decides nothing: where requests go and how they retry is in package route,
// and what an operation takes is in package access.
package session
