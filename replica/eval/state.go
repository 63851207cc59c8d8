package eval

import (
	"cmp"
	"fmt"

	"github.com/rangekv/rangekv/change"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rangestore"
)

// Birth is the entry that a new range pretends to have applied. Being above
// zero, it makes Raft send a snapshot to a replica that has no data.
var Birth = rangestore.Position{Index: 10, Term: 5}

// State is what a range's replicas agree on, besides its keys and retry records.
type State struct {
	change.Range
	Applied  rangestore.Position
	History  History
	Retries  RetryAges
	Pending  PendingAges
	Erasures Erasures
	Indexing Indexing
	// Newest is at or above the revision of every write.
	Newest kv.Revision
}

// History says which old versions a range has.
type History struct {
	// Horizon is the oldest revision that can be read.
	Horizon kv.Revision
	// Oldest and Newest bound the buckets that hold history. Both are zero if none does.
	Oldest, Newest rangestore.Bucket
}

func (h *History) add(revision kv.Revision) {
	bucket := rangestore.BucketOf(revision)
	h.Oldest, h.Newest = oldest(h.Oldest, bucket), max(h.Newest, bucket)
}

func (h History) union(o History) History {
	return History{Horizon: max(h.Horizon, o.Horizon), Oldest: oldest(h.Oldest, o.Oldest), Newest: max(h.Newest, o.Newest)}
}

// oldest returns the lower of two ages, of which zero is none.
func oldest[T rangestore.Bucket | kv.Revision](a, b T) T { return min(cmp.Or(a, b), cmp.Or(b, a)) }

// Collectable reports whether the range may drop anything now. A frozen one
// must stay as it is, and a catch-up log carries only writes.
func (s *State) Collectable() bool {
	return s.Change.Phase != change.Frozen && !s.Placing()
}

// RetryAges says which retry records a range has.
type RetryAges struct {
	// Floor is the revision below which results have been forgotten.
	Floor kv.Revision
	// Oldest is at or below the revision of every record, or zero if there is none.
	Oldest kv.Revision
}

// Create stores a new range, whose state has everything but Applied.
func Create(batch *rangestore.Batch, state State) State {
	state.Applied = Birth
	batch.SetState(state.Descriptor.ID, state.Append(nil))
	batch.SetTruncated(state.Descriptor.ID, Birth)
	return state
}

// Append encodes the state.
func (s *State) Append(b []byte) []byte {
	b = s.Change.Append(s.Usage.Append(s.Descriptor.Append(b)))
	b = kv.AppendUint(kv.AppendUint(b, s.Applied.Index), s.Applied.Term)
	b = kv.AppendUint(kv.AppendUint(kv.AppendUint(b, s.History.Horizon), s.History.Oldest), s.History.Newest)
	b = kv.AppendUint(kv.AppendUint(b, s.Retries.Floor), s.Retries.Oldest)
	for _, age := range [...]kv.Revision{s.Pending.Lock, s.Pending.Write, s.Pending.Decision, s.Pending.Commit} {
		b = kv.AppendUint(b, age)
	}
	return s.Indexing.append(kv.AppendUint(s.Erasures.append(b), s.Newest))
}

// DecodeState reads a state that outlives the input.
func DecodeState(b []byte) (State, error) {
	d := kv.NewDecoder(b)
	s := State{
		Descriptor: d.Descriptor(), Usage: d.Usage(), Change: change.DecodeRecord(&d),
		Applied: rangestore.Position{Index: d.Uint(), Term: d.Uint()},
		History: History{
			Horizon: kv.Revision(d.Uint()), Oldest: rangestore.Bucket(d.Uint()), Newest: rangestore.Bucket(d.Uint()),
		},
		Retries: RetryAges{Floor: kv.Revision(d.Uint()), Oldest: kv.Revision(d.Uint())},
		Pending: PendingAges{
			Lock: kv.Revision(d.Uint()), Write: kv.Revision(d.Uint()), Decision: kv.Revision(d.Uint()), Commit: kv.Revision(d.Uint()),
		},
		Erasures: decodeErasures(&d), Newest: kv.Revision(d.Uint()), Indexing: decodeIndexing(&d),
	}
	return s, d.Finish()
}

// LoadState returns a range's state in a view, if it has one.
func LoadState(view *rangestore.View, id kv.RangeID) (State, bool) {
	stored := view.State(id)
	if stored == nil {
		return State{}, false
	}
	return mustDecodeState(stored), true
}

// LoadStates returns the state of every range in a view.
func LoadStates(view *rangestore.View) []State {
	var states []State
	for stored := range view.States() {
		states = append(states, mustDecodeState(stored))
	}
	return states
}

func mustDecodeState(stored []byte) State {
	state, err := DecodeState(stored)
	if err != nil {
		panic(fmt.Sprintf("stored range state %x: %v", stored, err))
	}
	return state
}
