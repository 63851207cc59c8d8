// Rangekv is a clustered, ordered key-value database. This one binary runs its
// nodes and is its command line: see "rangekv help".
package main
