// Compare measures rangekv against etcd on one Linux machine: three nodes of
// each on loopback, driven in turns by the generator of 'rangekv bench' or by go-ycsb.
// scripts/compare builds and runs it, and docs/bench.md gives the method.
//
// It is a module of its own to keep etcd's client and go-ycsb out of the product's go.mod.
package main
