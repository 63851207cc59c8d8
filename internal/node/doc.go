// Package node runs a host for real. It owns the goroutines, clocks, sockets
// and data directory of one node, its way into a cluster, whom it lets in, and
// its metrics.
//
// Once the node has joined, it decides nothing: that is package host.
package node
