// Package history makes random operations, records what came of them, and has
// Porcupine check that the whole is linearizable. The simulator and the tests
// on real processes share it.
//
// Keys come in small groups, and a scan or a transaction keeps to one group. So
// each group can be checked alone, and yet they cross any boundary that falls inside it.
package history
