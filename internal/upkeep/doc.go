// Package upkeep decides when a range collects its old versions and retry records.
//
// It does no I/O and reads no clock.
package upkeep
