// Package layout has only tests. They keep the module's packages in their
// order, and keep those that decide free of goroutines, clocks and sockets.
package layout
