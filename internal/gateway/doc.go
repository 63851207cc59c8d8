// Package gateway serves plain gRPC and HTTP over a session, so that callers
// need no routing. It owns the parsing of their requests, the one table that
// turns errors into statuses, which token each endpoint needs, and the guard that
// keeps other sites' pages away from the HTTP port.
//
// It opens no listener and keeps no state: the node serves and stops the
// servers that it returns.
package gateway
