// Package admin is what operators do to a cluster: found it, survey its nodes and
// ranges, reshape it by hand, keep its keyspaces, indexes, tokens and settings, and
// check its invariants. It also owns the JSON in which users see those things.
// It works through a session, so any node will do as the way in.
package admin
