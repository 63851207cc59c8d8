// Package cli is the rangekv command: its flags, what it prints, and its exit
// statuses. Results go to standard output, and progress and errors to standard
// error. A command checks its input before it connects.
//
// The work itself belongs to packages session, admin, auth, loader, backup,
// salvage, bench, node and devcluster.
package cli
