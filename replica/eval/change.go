package eval

import (
	"fmt"
	"slices"

	"github.com/rangekv/rangekv/change"
	"github.com/rangekv/rangekv/rangestore"
)

// advance applies a command of the range's change, and does to the store what follows from it.
func (m *Machine) advance(batch *rangestore.Batch, c *change.Command, index uint64) {
	state := &m.state
	epoch, hadLog := state.Descriptor.Epoch, state.Change.LastCaught != 0
	switch {
	case c.Kind == change.PublishSplit:
		m.publishSplit(batch, c, index)
	case c.Kind == change.CommitMerge && state.Change.Phase == change.MergePlanned:
		m.commitMerge(batch)
	case !state.Apply(c):
	case c.Kind == change.PlanMerge || c.Kind == change.Freeze:
		// The merge commits on this node's word that it has these.
		m.applied.Durable = true
	case state.Descriptor.Epoch != epoch:
		m.applied.Groups = append(m.applied.Groups, state.Descriptor)
	case hadLog && state.Change.LastCaught == 0:
		batch.ClearCatchUp(state.Descriptor.ID)
	}
}

// publishSplit fences the old epoch and creates the child. The child's keys and
// history are in the engine already, so only its records are written.
func (m *Machine) publishSplit(batch *rangestore.Batch, c *change.Command, index uint64) {
	child := m.state
	var ok bool
	if child.Range, ok = m.state.PublishSplit(c); !ok {
		return
	}
	// A retry may go to either half, so both remember every result.
	retries := m.retryTable(batch)
	retries.storeAs(batch, child.Descriptor.ID)
	left, right := &m.state.Descriptor, &child.Descriptor
	pending := m.pendingTable(batch).divide(batch, left, right)
	m.state.Pending, m.state.Erasures = m.pending.ages(), m.state.Erasures.within(left.Span)
	child.Pending, child.Erasures = pending.ages(), child.Erasures.within(right.Span)
	child.Indexing = m.state.Indexing.divide(right.Span.Start)
	child = Create(batch, child)
	// The child must not tell its leader of data that a crash could take back.
	m.applied.Children, m.applied.Durable = append(m.applied.Children, child), true
	if m.state.Change.Placed() {
		m.caught = appendBirth(m.caught, &child, retries, pending)
		m.logCaught(batch, index, true)
	}
}

// commitMerge takes in the right range from this node's own replica of it. That
// is the same on every node, since all of them had frozen before this was proposed.
func (m *Machine) commitMerge(batch *rangestore.Batch) {
	m.flush(batch, true)
	state, id := &m.state, m.state.Change.Other.ID
	right, ok := LoadState(batch.Base(), id)
	if !ok {
		panic(fmt.Sprintf("%v merges with range %d, which this node lacks", state.Descriptor, id))
	}
	state.CommitMerge(&right.Range)
	state.Indexing.absorb(&right.Indexing, state.Descriptor.Span)
	state.History = state.History.union(right.History)
	state.Retries = RetryAges{
		Floor: max(state.Retries.Floor, right.Retries.Floor), Oldest: oldest(state.Retries.Oldest, right.Retries.Oldest),
	}
	m.retries = loadRetries(batch.Base(), state.Descriptor.ID, id)
	m.retries.storeAs(batch, state.Descriptor.ID)
	for _, p := range LoadPending(batch.Base(), id) {
		m.pendingTable(batch).add(batch, p)
	}
	state.Pending, state.Newest = m.pendingTable(batch).ages(), max(state.Newest, right.Newest)
	state.Erasures = slices.Concat(state.Erasures, right.Erasures)
	batch.SetTombstone(id, rangestore.MergedAway)
	m.applied.Absorbed = append(m.applied.Absorbed, id)
}
