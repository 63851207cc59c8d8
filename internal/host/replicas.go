package host

import (
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rangestore"
	"github.com/rangekv/rangekv/replica"
	"github.com/rangekv/rangekv/replica/eval"
)

// member is a replica, with the host's notes on it.
type member struct {
	*replica.Replica
	// span is where it is filed in bySpan.
	span kv.Span
	// These say which of the host's lists it is on.
	touched, awake, unstamped bool
	tickAt                    time.Duration

	// restless is set from when anything happens to it until a sweep finds it idle.
	restless bool
	// retired is set once it is to be deleted. It keeps its span until then,
	// unless it was absorbed by a merge.
	retired, absorbed bool
	// collecting is set while a Collect is in its queue.
	collecting bool
	// These are likewise, of a Sweep and a Reindex.
	sweeping, reindexing bool
	settling             settling
	// These are nil unless it leads, and has watchers or keys that expire.
	watched  *watched
	expiring *expiring
	// heldUntil is when a leadership that was placed by hand, in heldTerm, may be moved.
	heldTerm  uint64
	heldUntil time.Duration
	reported  lastReport
}

// replicaSet is the node's replicas, and which of them need attention.
type replicaSet struct {
	byID map[kv.RangeID]*member
	// list is in order of arrival, so that iteration is repeatable.
	list []*member
	// bySpan has those with data. They never overlap.
	bySpan kv.RangeMap[*member]
	// retired are in neither byID nor list.
	retired map[*replica.Replica]*member
	// gates, of *replica.Gate by range, is for readers off the loop.
	gates sync.Map

	touched, awake []*member
	// soonest is at or before the tickAt of all that are awake.
	soonest time.Duration
	// swept is how far round the list the sweeps have come.
	swept int
}

func (s *replicaSet) add(r *replica.Replica) *member {
	m := &member{Replica: r}
	s.byID[r.ID()], s.list = m, append(s.list, m)
	s.gates.Store(r.ID(), r.Gate())
	s.refile(m)
	s.touch(m)
	return m
}

// of returns the member of a replica, or nil if it has been deleted.
func (s *replicaSet) of(r *replica.Replica) *member {
	if m := s.byID[r.ID()]; m != nil && m.Replica == r {
		return m
	}
	return s.retired[r]
}

func (s *replicaSet) retire(m *member) {
	m.Retire()
	delete(s.byID, m.ID())
	s.gates.Delete(m.ID())
	m.retired, s.retired[m.Replica], s.list = true, m, without(s.list, m)
	s.touch(m)
}

func (s *replicaSet) unfile(m *member) {
	s.bySpan.Clear(m.span)
	m.span = kv.Span{}
}

// refile follows a change of a replica's span.
func (s *replicaSet) refile(m *member) {
	span := m.State().Descriptor.Span
	if span == m.span {
		return
	}
	s.unfile(m)
	for _, other := range s.bySpan.Overlapping(span) {
		panic("two replicas on one node overlap: " + m.State().Descriptor.String() + ", " + other.State().Descriptor.String())
	}
	m.span = span
	s.bySpan.Set(span, m)
}

// touch notes that a replica, unless it is nil, needs flushing.
func (s *replicaSet) touch(m *member) {
	if m != nil && !m.touched {
		m.touched, s.touched = true, append(s.touched, m)
	}
}

func (s *replicaSet) anyTouched() bool { return len(s.touched) > 0 }

func (s *replicaSet) takeTouched() []*member {
	for _, m := range s.touched {
		m.touched, m.restless = false, true
	}
	return take(&s.touched)
}

// due returns the replicas to sweep: all that are restless, and some others in
// turn, since gets that pass the loop by leave no mark.
func (s *replicaSet) due() (due []*member) {
	for i := range s.list {
		if m := s.list[(s.swept+i)%len(s.list)]; i < sweptAtRest || m.restless {
			due = append(due, m)
		}
	}
	s.swept += sweptAtRest
	return due
}

// wake notes that a replica needs the first tick from some time on.
func (s *replicaSet) wake(m *member, at time.Duration) {
	if m.tickAt, s.soonest = at, min(s.soonest, at); !m.awake {
		m.awake, s.awake = true, append(s.awake, m)
	}
}

// A tick goes to at most maxTicked replicas, and ends once maxStirred of them
// have begun an election or a round of heartbeats. Thousands of those at once
// would hold the loop up for longer than a lease, and so start them all again.
const (
	maxTicked  = 2048
	maxStirred = 256
)

// tick ticks the system range, and then the replicas that have been awake the longest.
func (s *replicaSet) tick(now time.Duration) {
	if now < s.soonest {
		return
	}
	if system := s.byID[kv.SystemRange]; system != nil && system.awake {
		system.Tick()
		s.touch(system)
	}
	ticked, stirred := 0, 0
	s.soonest = math.MaxInt64
	s.awake = slices.DeleteFunc(s.awake, func(m *member) bool {
		if m.tickAt > now || ticked >= maxTicked || stirred >= maxStirred {
			s.soonest = min(s.soonest, m.tickAt)
			return false
		}
		if m.awake = false; m.retired {
			return true
		}
		if m.Tick(); m.Stirred() {
			stirred++
		}
		ticked++
		s.touch(m)
		return true
	})
}

func (h *Host) loadReplicas() {
	h.replicas.byID, h.replicas.retired = map[kv.RangeID]*member{}, map[*replica.Replica]*member{}
	view := h.Store.Checkpointed()
	defer view.Close()
	hardStates := maps.Collect(view.HardStates())
	h.removals.tombstones = maps.Collect(view.Tombstones())
	// States come in order of ID, so the system range always goes first.
	for _, state := range eval.LoadStates(view) {
		id := state.Descriptor.ID
		if h.obsolete(&state, hardStates[id].Replica) {
			h.discard(&state, hardStates[id].Replica)
			continue
		}
		h.replicas.add(replica.Load(h.env, view, state, hardStates[id]))
	}
	for _, id := range slices.Sorted(maps.Keys(hardStates)) {
		if hard := hardStates[id]; h.replicas.byID[id] == nil && hard.Replica > h.removals.tombstones[id] {
			h.replicas.add(replica.Empty(h.env, id, hard))
		}
	}
	for _, stored := range eval.LoadShadows(view) {
		h.addShadow(stored)
	}
}

// replicaFor returns the replica that a peer addresses, which is made empty if
// the node has none yet. It returns nil if that replica is, or must first be, deleted.
func (h *Host) replicaFor(id kv.RangeID, self kv.ReplicaID) *member {
	switch r := h.replicas.byID[id]; {
	case r != nil && r.Self() == self:
		return r
	case r != nil && r.Self() < self:
		h.remove(r, "its range has a newer replica here")
		return nil
	case r != nil, self <= h.removals.tombstones[id], h.removals.pending(id):
		return nil
	}
	return h.replicas.add(replica.Empty(h.env, id, rangestore.HardState{Replica: self}))
}

// bear starts the replica of a range whose state has just been stored, unless
// the range has moved off this node while it lagged.
func (h *Host) bear(state eval.State, eager bool) {
	r := h.replicas.byID[state.Descriptor.ID]
	var present kv.ReplicaID
	if r != nil {
		present = r.Self()
	}
	switch {
	case h.obsolete(&state, present):
		h.discard(&state, present)
	case r == nil:
		h.replicas.add(replica.Born(h.env, nil, state, eager))
	default:
		replica.Born(h.env, r.Replica, state, eager)
		h.replicas.refile(r)
		h.replicas.touch(r)
	}
}

// noticeSupport tells the replicas of the peers whose support has changed.
func (h *Host) noticeSupport() {
	for _, peer := range h.env.Support.Changed(h.env.Now) {
		if h.logSupport(peer); h.inControl() {
			h.system.control.Stir()
		}
		for _, r := range h.replicas.list {
			if r.PeerChanged(peer.ID) {
				h.replicas.wake(r, 0)
			}
		}
	}
}
