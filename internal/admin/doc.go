// Package admin is what operators do to a cluster: found it, list its nodes and
// ranges, split and lead by hand, change settings, and check its invariants.
// It works through a session, so any node will do as the way in.
package admin
