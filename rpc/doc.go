// Package rpc carries messages between clients and nodes, and between nodes.
// It owns the stream format, the greeting that opens a stream, the TLS beneath
// it, and the sharing of one port with gRPC. Messages are opaque bytes here. The
// public protobuf API is in the directory below.
//
// It imports only kv.
package rpc
