// Package rebalance decides where replicas and leaders belong. Every function
// is pure: a view of the cluster goes in, and a plan with reasons comes out.
//
// It imports only kv and split.
package rebalance
