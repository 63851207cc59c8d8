package eval

import (
	"fmt"

	"go.etcd.io/raft/v3/raftpb"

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
func (m *Machine) Apply(batch *rangestore.Batch, entries []*raftpb.Entry) Applied {
	var applied Applied
	for _, entry := range entries {
		at := rangestore.Position{Index: entry.GetIndex(), Term: entry.GetTerm()}
		if at.Index != m.state.Applied.Index+1 {
			panic(fmt.Sprintf("%v has applied %d, and is given %d", m.state.Descriptor, m.state.Applied.Index, at.Index))
		}
		if len(entry.GetData()) > 0 {
			command, err := DecodeCommand(entry.GetData())
			if err != nil {
				panic(fmt.Sprintf("entry %d of %v: %v", at.Index, m.state.Descriptor, err))
			}
			applied.Outcomes = append(applied.Outcomes, Outcome{Entry: at, Results: m.run(batch, &command, at, &applied)})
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

// settle commits everything up to the applied index, so that a view shows it.
func (m *Machine) settle(batch *rangestore.Batch) {
	m.save(batch)
	batch.Commit(false)
}

func (m *Machine) run(batch *rangestore.Batch, c *Command, at rangestore.Position, applied *Applied) []Result {
	state := &m.state
	switch {
	case c.Kind == Write:
		return m.write(batch, c)
	case c.Kind == Checksum:
		state.Applied = at
		m.settle(batch)
		applied.Pinned = append(applied.Pinned, Pinned{Index: at.Index, View: batch.Store().Pin()})
	case c.Epoch != state.Descriptor.Epoch:
	case c.Kind == SystemWrite:
		m.writeSystem(batch, c, kv.Revision(at.Index))
	case c.Kind == PlanSplit && c.Plan.Key == state.Descriptor.Span.Start:
		state.Descriptor.Manual = true
	case c.Kind == PlanSplit:
		state.Change.Begin(&state.Descriptor, c.Plan)
	case c.Kind == PublishSplit:
		if child, ok := m.publish(batch, c); ok {
			applied.Children = append(applied.Children, child)
		}
	case c.Kind == SettleSplit:
		state.Change.Settle()
	case c.Kind == Collect:
		m.collect(batch, c)
	}
	return nil
}

// publish fences the old epoch and creates the child. The child's keys and
// history are in the engine already, so only its records are written.
func (m *Machine) publish(batch *rangestore.Batch, c *Command) (State, bool) {
	state := &m.state
	usage, ok := state.Change.Publish(state.Descriptor, c.Plan.Child, c.Base)
	if !ok {
		return State{}, false
	}
	// A retry may go to either half, so both remember every result.
	m.retryTable(batch).copyTo(batch, c.Plan.Child)
	child := *state
	state.Descriptor, state.Usage = state.Change.Results[0], state.Usage.Minus(usage)
	child.Descriptor, child.Usage = state.Change.Results[1], usage
	return Create(batch, child), true
}

// collect raises the horizon and drops what is below it, in one batch.
func (m *Machine) collect(batch *rangestore.Batch, c *Command) {
	m.settle(batch)
	history := &m.state.History
	if before := rangestore.BucketOf(c.Horizon); history.Oldest != 0 && history.Oldest < before {
		history.Horizon = max(history.Horizon, before.Start())
		if batch.Collect(m.state.Descriptor.Span, before, markersPerCollect) {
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

func (m *Machine) retryTable(batch *rangestore.Batch) *retryTable {
	if m.retries == nil {
		m.retries = loadRetries(batch.Base(), m.state.Descriptor.ID)
	}
	return m.retries
}
