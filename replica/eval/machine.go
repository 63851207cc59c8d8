package eval

import (
	"fmt"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/rangekv/rangekv/change"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rangestore"
)

// markersPerCollect bounds the work of one Collect, so that writes behind it wait little.
const markersPerCollect = 2048

// Machine is one replica's state machine, for one goroutine at a time.
type Machine struct {
	state State
	// retries is loaded when first needed, so that an idle range holds none.
	retries *retryTable
	// pending is loaded likewise.
	pending *pendingTable
	// entry is the command in hand, and applied is what has come of those before it.
	entry   *Command
	applied *Applied
	// caught has the present entry's effects on the child of a placed split.
	caught  []byte
	scratch []byte
}

// NewMachine resumes from a state that is in the store.
func NewMachine(state State) *Machine { return &Machine{state: state} }

// Applied is what came of some entries.
type Applied struct {
	State State
	// Outcomes has one element for each entry that held a command.
	Outcomes []Outcome
	// Children are the ranges that splits created.
	Children []State
	// Absorbed are the ranges that merges took in. Their records are left for
	// the receiver to clear, under tombstones that are already stored.
	Absorbed []kv.RangeID
	// Groups has the descriptor after each change of replicas.
	Groups []kv.Descriptor
	// Written has the new versions that expire or, if Watched, all of them.
	Written []Written
	Watched bool
	// Unlocked is set if a write or a read that had to wait may now go on, and
	// Erased if readers need the new Scope.
	Unlocked, Erased bool
	// Durable is set if the batch must be synced before anyone is told of it.
	Durable bool
	// Pinned has a view for each Checksum. The receiver closes them.
	Pinned []Pinned
}

// Pinned is a view in which a range has applied exactly up to an index.
type Pinned struct {
	Index uint64
	View  *rangestore.View
}

// Outcome is what came of one command.
type Outcome struct {
	Entry rangestore.Position
	// Results has one element for each of a Write's writes.
	Results []Result
}

// Apply adds the effects of committed entries to a batch, together with the
// applied index. It may commit the batch between two entries; the caller
// commits the rest.
func (m *Machine) Apply(batch *rangestore.Batch, entries []*raftpb.Entry, watched bool) Applied {
	applied := Applied{Watched: watched}
	m.applied = &applied
	defer func() { m.entry, m.applied = nil, nil }()
	for _, entry := range entries {
		at := rangestore.Position{Index: entry.GetIndex(), Term: entry.GetTerm()}
		if at.Index != m.state.Applied.Index+1 {
			panic(fmt.Sprintf("%v has applied %d, and is given %d", m.state.Descriptor, m.state.Applied.Index, at.Index))
		}
		if len(entry.GetData()) > 0 {
			command, err := DecodeCommand(encodedCommand(entry))
			if err != nil {
				panic(fmt.Sprintf("entry %d of %v: %v", at.Index, m.state.Descriptor, err))
			}
			m.entry = &command
			results := m.run(batch, &command, at)
			if applied.Outcomes = append(applied.Outcomes, Outcome{Entry: at, Results: results}); len(m.caught) > 0 {
				m.logCaught(batch, at.Index, false)
			}
		}
		m.state.Applied = at
	}
	m.save(batch)
	applied.State = m.state
	return applied
}

func (m *Machine) save(batch *rangestore.Batch) {
	m.scratch = m.state.Append(m.scratch[:0])
	batch.SetState(m.state.Descriptor.ID, m.scratch)
}

// flush commits everything up to the applied index.
func (m *Machine) flush(batch *rangestore.Batch, sync bool) {
	m.save(batch)
	batch.Commit(sync)
}

func (m *Machine) run(batch *rangestore.Batch, c *Command, at rangestore.Position) []Result {
	state := &m.state
	switch {
	case c.Kind == Write:
		return m.write(batch, c)
	case c.Kind == Checksum:
		state.Applied = at
		m.flush(batch, true)
		m.applied.Pinned = append(m.applied.Pinned, Pinned{Index: at.Index, View: batch.Store().Pin()})
	case c.Kind == SystemWrite:
		// Whatever the epoch, since the system range's span never changes, and
		// its leader has acted on these already.
		m.writeSystem(batch, c, kv.Revision(at.Index))
	case c.Epoch != state.Descriptor.Epoch:
	case c.Kind == Change:
		m.advance(batch, &c.Change, at.Index)
	case c.Kind == Collect && state.Collectable():
		m.collect(batch, c)
	case state.Change.Phase == change.Frozen:
	case c.Kind == SetSchema:
		state.Indexing.adopt(c.Schema, state.Descriptor.Span)
	case c.Kind == Reindex:
		m.flush(batch, false)
		m.reindex(batch)
	case c.Kind == Sweep:
		m.flush(batch, false)
		m.sweep(batch)
		m.applied.Unlocked = true
	}
	return nil
}

// collect raises the horizon and drops what is below it, in one batch.
func (m *Machine) collect(batch *rangestore.Batch, c *Command) {
	m.flush(batch, false)
	history := &m.state.History
	if before := rangestore.BucketOf(c.Horizon); history.Oldest != 0 && history.Oldest < before {
		history.Horizon = max(history.Horizon, before.Start())
		desc := &m.state.Descriptor
		if batch.Collect(desc.Span, before, markersPerCollect) &&
			(m.state.Indexing.Version == 0 || batch.Collect(kv.LocalEntries(desc.ID), before, markersPerCollect)) {
			if history.Oldest = before; history.Newest < before {
				history.Oldest, history.Newest = 0, 0
			}
		}
	}
	if ages := &m.state.Retries; ages.Oldest != 0 && ages.Oldest < c.RetryFloor {
		ages.Floor = max(ages.Floor, c.RetryFloor)
		ages.Oldest = m.retryTable(batch).forget(batch, ages.Floor)
	}
}

// retryTable can load from the last checkpoint, since one comes before any Machine is made.
func (m *Machine) retryTable(batch *rangestore.Batch) *retryTable {
	if m.retries == nil {
		view := batch.Store().Stored()
		defer view.Close()
		m.retries = loadRetries(view, m.state.Descriptor.ID)
	}
	return m.retries
}
