// Package salvage reads what is left of a cluster that has lost a majority, from
// the directories of the nodes that survive. It owns which copy of each key is
// taken, what becomes of unfinished transactions, and the account of what may be missing.
//
// It works on scratch copies, and elects no one: what it yields goes into a new cluster.
package salvage
