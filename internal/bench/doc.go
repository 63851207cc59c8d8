// Package bench generates load and measures how a store bears it. It owns the
// workloads, the data set, the pacing and the statistics.
//
// It drives a Store, so that 'rangekv bench' and the comparison with etcd run
// the same code. It often shares a machine with what it measures, so an
// operation costs it one reading of the clock and allocates only its keys.
package bench
