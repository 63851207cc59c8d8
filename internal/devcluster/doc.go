// Package devcluster runs a whole cluster in one process, on loopback, for
// 'rangekv dev' and for tests.
package devcluster
