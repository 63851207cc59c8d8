// Package cluster runs real rangekv processes on loopback, for tests and for
// the comparison with etcd. It owns their ports, directories and logs.
//
// It needs a Unix system. On Linux the processes die with their parent, however
// that ends; elsewhere the parent must stop them.
package cluster
