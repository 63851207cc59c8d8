// Package sim runs a whole cluster and its clients on one thread, from one seed:
// the real hosts, routers and stores, over an imagined network, clocks and disks.
// The same seed gives the same run.
//
// A test builds a Cluster, does things to it, and calls the Run methods to let
// simulated time pass. Whatever goes wrong fails the test, with the seed.
package sim
