package eval

import (
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rangestore"
)

// Resolve writes what a committed transaction has locked, with no entry, and
// returns the new state. It is for a copy of a replica whose group has ended.
func (m *Machine) Resolve(batch *rangestore.Batch, id kv.TxnID, committed kv.Revision) State {
	m.applied = new(Applied)
	defer func() { m.applied = nil }()
	m.resolve(batch, m.pendingTable(batch).records[pendingName(id, false)], committed)
	return m.state
}
