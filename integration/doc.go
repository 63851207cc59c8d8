// Package integration tests rangekv as its users meet it: real processes on
// loopback, which are killed, wiped, cut off and starved of bandwidth.
//
// These tests wait on conditions and assert nothing about time. Those that
// measure it have the build tag "acceptance", and scripts/acceptance runs them.
// scripts/faults runs random faults for as long as it is told.
package integration
