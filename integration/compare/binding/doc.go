// Package binding lets go-ycsb drive rangekv. Importing it registers the database
// "rangekv", whose property rangekv.addrs lists the nodes, with commas between.
//
// A record is one value, in go-ycsb's row encoding, under the key TABLE:KEY. New
// puts the same encoding over any Store, so that a comparison favours neither side.
package binding
