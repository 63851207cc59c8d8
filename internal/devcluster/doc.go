// Package devcluster runs a whole cluster in one process, on loopback, for
// 'rangekv dev' and for tests. It also sends the load of 'dev --load'.
package devcluster
