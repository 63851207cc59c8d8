package host

import (
	"cmp"
	"maps"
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

	// collecting is set while a Collect is in its queue.
	collecting bool
	// heldUntil is when a leadership that was placed by hand, in heldTerm, may be moved.
	heldTerm  uint64
	heldUntil time.Duration
	reported  kv.RangeReport
}

// replicaSet is the node's replicas, and which of them need attention.
type replicaSet struct {
	byID map[kv.RangeID]*member
	// list is in order of arrival, so that iteration is repeatable.
	list []*member
	// bySpan has those with data. They never overlap.
	bySpan kv.RangeMap[*member]
	// gates, of *replica.Gate by range, is for readers off the loop.
	gates sync.Map

	touched, awake []*member
}

func (s *replicaSet) add(r *replica.Replica) *member {
	m := &member{Replica: r}
	s.byID[r.ID()], s.list = m, append(s.list, m)
	s.gates.Store(r.ID(), r.Gate())
	s.refile(m)
	s.touch(m)
	return m
}

// refile follows a change of a replica's span.
func (s *replicaSet) refile(m *member) {
	span := m.State().Descriptor.Span
	if span == m.span {
		return
	}
	s.bySpan.Clear(m.span)
	for _, other := range s.bySpan.Overlapping(span) {
		panic("two replicas on one node overlap: " + m.State().Descriptor.String() + ", " + other.State().Descriptor.String())
	}
	m.span = span
	s.bySpan.Set(span, m)
}

// touch notes that a replica needs flushing.
func (s *replicaSet) touch(m *member) {
	if !m.touched {
		m.touched, s.touched = true, append(s.touched, m)
	}
}

func (s *replicaSet) anyTouched() bool { return len(s.touched) > 0 }

func (s *replicaSet) takeTouched() []*member {
	for _, m := range s.touched {
		m.touched = false
	}
	return take(&s.touched)
}

// wake notes that a replica needs the next tick.
func (s *replicaSet) wake(m *member) {
	if !m.awake {
		m.awake, s.awake = true, append(s.awake, m)
	}
}

func (s *replicaSet) takeAwake() []*member {
	for _, m := range s.awake {
		m.awake = false
	}
	return take(&s.awake)
}

func (h *Host) loadReplicas() {
	h.replicas.byID = map[kv.RangeID]*member{}
	view := h.Store.View()
	defer view.Close()
	hardStates := maps.Collect(view.HardStates())
	// States come in order of ID, so the system range always goes first.
	for _, state := range eval.LoadStates(view) {
		id := state.Descriptor.ID
		h.replicas.add(replica.Load(h.env, view, state, hardStates[id]))
		delete(hardStates, id)
	}
	for _, id := range slices.SortedFunc(maps.Keys(hardStates), cmp.Compare) {
		h.replicas.add(replica.Empty(h.env, id, hardStates[id]))
	}
}

// replicaFor returns the replica that a peer addresses, which is made empty if
// the node has none yet.
func (h *Host) replicaFor(id kv.RangeID, self kv.ReplicaID) *member {
	if r := h.replicas.byID[id]; r != nil {
		return r
	}
	return h.replicas.add(replica.Empty(h.env, id, rangestore.HardState{Replica: self}))
}

// bear starts the replica of a range whose state has just been stored.
func (h *Host) bear(state eval.State, eager bool) {
	r := h.replicas.byID[state.Descriptor.ID]
	if r == nil {
		h.replicas.add(replica.Born(h.env, nil, state, eager))
		return
	}
	replica.Born(h.env, r.Replica, state, eager)
	h.replicas.refile(r)
	h.replicas.touch(r)
}

// noticeSupport tells the replicas of the peers whose support has changed.
func (h *Host) noticeSupport() {
	for _, peer := range h.env.Support.Changed(h.env.Now) {
		h.logSupport(peer)
		for _, r := range h.replicas.list {
			if r.PeerChanged(peer.ID) {
				h.replicas.touch(r)
			}
		}
	}
}
