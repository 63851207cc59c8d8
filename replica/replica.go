package replica

import (
	"fmt"
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rangestore"
	"github.com/rangekv/rangekv/replica/eval"
)

// Replica is one node's copy of a range.
//
// A replica may be empty: made by a message that came before the split or the
// snapshot that brings its data. An empty replica votes, since its vote may be
// the only way to a leader that can send it a snapshot, and does nothing else.
type Replica struct {
	env *Env
	id  kv.RangeID

	group *raft.RawNode
	hard  rangestore.HardState
	log   raftLog
	// appending and applying count the effects under way.
	appending, applying int
	deferred            deferredApplies
	// installing is set while one of those replaces the data with a snapshot.
	installing bool

	// state is as of the last Applied. The machine runs ahead of it, off the loop.
	state   eval.State
	machine *eval.Machine

	// leader is nil unless this replica leads. Follower matters only while it is nil.
	leader   *leader
	follower follower
	held     waitingCalls
	spread   spreadReads
	gate     Gate
}

// Empty returns a replica with no data.
func Empty(env *Env, id kv.RangeID, hard rangestore.HardState) *Replica {
	r := &Replica{env: env, id: id, hard: hard}
	r.startGroup()
	return r
}

// Load returns a replica whose state is in a view.
func Load(env *Env, view *rangestore.View, state eval.State, hard rangestore.HardState) *Replica {
	r := &Replica{env: env, id: state.Descriptor.ID, hard: hard}
	r.log.truncated = view.Truncated(r.id)
	for at, dataBytes := range view.LogOutline(r.id, r.log.truncated.Index) {
		if r.log.extend(at.Term, dataBytes); at.Index != r.log.last() {
			panic(fmt.Sprintf("the log of %v has entry %d where %d belongs", state.Descriptor, at.Index, r.log.last()))
		}
	}
	r.adopt(state)
	return r
}

// Born gives an empty replica, or with r nil a new one, the state that
// eval.Create stored. It keeps its term and its vote. If eager, it campaigns at once.
func Born(env *Env, r *Replica, state eval.State, eager bool) *Replica {
	if r == nil {
		r = &Replica{env: env, id: state.Descriptor.ID}
	} else if r.Flush(); r.HasData() {
		panic(fmt.Sprintf("%v is born over %v", state.Descriptor, r.state.Descriptor))
	}
	r.log.truncated = state.Applied
	r.adopt(state)
	if eager {
		r.follower.campaignAt = env.Now
		r.Tick()
	}
	r.reportApplied()
	return r
}

func (r *Replica) adopt(state eval.State) {
	self, ok := state.Descriptor.ReplicaOn(r.env.Node)
	if !ok {
		panic(fmt.Sprintf("node %d holds %v, which has no replica there", r.env.Node, state.Descriptor))
	}
	r.state, r.machine, r.hard.Replica = state, eval.NewMachine(state), self.ID
	// Splits and snapshots never write the hard state, so that they cannot erase
	// a vote, and a commit index is stored only along with something else.
	if r.hard.Term < state.Applied.Term {
		r.hard.Term, r.hard.Vote = state.Applied.Term, 0
	}
	r.hard.Commit = max(r.hard.Commit, state.Applied.Index)
	r.startGroup()
	r.postponeCampaign()
}

func (r *Replica) startGroup() {
	group, err := raft.NewRawNode(&raft.Config{
		ID:      uint64(r.hard.Replica),
		Storage: storage{r},
		Applied: r.state.Applied.Index,
		Logger:  raftLogger{r.env.Logger},
		// Only leaders tick, and only to send heartbeats. All timeouts are ours.
		HeartbeatTick:             1,
		ElectionTick:              1 << 30,
		PreVote:                   true,
		AsyncStorageWrites:        true,
		DisableProposalForwarding: true,
		StepDownOnRemoval:         true,
		// The change in the replicated state allows one step at a time.
		DisableConfChangeValidation: true,
		MaxSizePerMsg:               maxBatchBytes,
		MaxCommittedSizePerReady:    8 * maxBatchBytes,
		MaxInflightMsgs:             256,
		MaxInflightBytes:            8 * maxBatchBytes,
	})
	if err != nil {
		panic(err)
	}
	r.group = group
}

// ID returns the range's.
func (r *Replica) ID() kv.RangeID { return r.id }

// Self returns the replica's ID in its group.
func (r *Replica) Self() kv.ReplicaID { return r.hard.Replica }

// HasData reports whether the replica is not empty.
func (r *Replica) HasData() bool { return r.machine != nil }

// State returns the replicated state, as of the last entry applied. The caller
// must not change it.
func (r *Replica) State() *eval.State { return &r.state }

// LogBytes returns the size of the log.
func (r *Replica) LogBytes() int64 { return r.log.bytesAfter(0) }

// Gate returns the way in for reads on other goroutines.
func (r *Replica) Gate() *Gate { return &r.gate }

// Route returns the descriptor and the leader, as this replica knows them.
func (r *Replica) Route() kv.Route {
	route := kv.Route{Descriptor: r.state.Descriptor}
	if r.leader != nil {
		route.Leader, route.Term = r.env.Node, r.leader.term
	} else if promise := r.follower.promise; promise.holds(r.env) {
		route.Leader, route.Term = promise.node, promise.term
	}
	return route
}

// Status describes the replica for operators.
func (r *Replica) Status() kv.ReplicaStatus {
	status := kv.ReplicaStatus{
		Route: r.Route(), State: r.state.Change.State(), Leading: r.leader != nil,
		Applied: r.state.Applied.Index, Keys: r.state.Usage.Keys, Bytes: r.state.Usage.Bytes, Orphaned: r.state.Indexing.Orphaned,
	}
	if r.leader != nil {
		status.Load, status.Strain, status.Spread = r.leader.meter.load, r.strain(), r.gate.spread.Load()
	}
	return status
}

// Step takes a message from another replica.
func (r *Replica) Step(m Message) {
	kind := m.Raft.GetType()
	switch {
	case kv.ReplicaID(m.Raft.GetTo()) != r.hard.Replica:
		return
	case fromLeader(kind):
		r.stepFromLeader(m)
		return
	case asksVote(kind) && !r.mayVote(m):
		return
	case acknowledges(kind) && r.leader != nil && m.Raft.GetTerm() == r.leader.term:
		r.leader.acknowledged(m)
	}
	r.follower.contact = kv.Replica{ID: kv.ReplicaID(m.Raft.GetFrom()), Node: m.Peer}
	if r.step(m.Raft); refusesVote(m.Raft) {
		r.learnCommit(m)
	}
}

// step passes a message to Raft, which refuses only responses from strangers.
func (r *Replica) step(m *raftpb.Message) {
	_ = r.group.Step(m)
	if r.leader != nil && (m.GetTerm() > r.leader.term || m.GetType() == raftpb.MsgCheckQuorum) {
		r.noticeRole()
	}
}

// noticeRole makes leader agree with Raft. It runs before anything that Raft
// did in a new role can leave the node.
func (r *Replica) noticeRole() {
	status := r.group.BasicStatus()
	leading := status.RaftState == raft.StateLeader
	if r.leader != nil && (!leading || status.GetTerm() != r.leader.term) {
		r.resign()
	}
	if leading && r.leader == nil {
		r.takeOffice(status.GetTerm())
	}
}

// Tick does what has come due. It need be called only while Awake.
func (r *Replica) Tick() {
	r.deferred.due = true
	r.expireHeld()
	if r.leader != nil {
		r.tickLeader()
	} else {
		r.tickFollower()
	}
}

// Stirred reports whether Raft has something to do at the next Flush.
func (r *Replica) Stirred() bool { return r.group.HasReady() }

// Awake reports whether the replica has something unfinished. One that is not
// costs nothing until a call, a message or PeerChanged comes.
func (r *Replica) Awake() bool {
	if r.leader != nil {
		return r.leader.awake || r.leader.handover != nil || len(r.held.calls) > 0 || r.Blocked()
	}
	return len(r.held.calls) > 0 || len(r.spread.asked) > 0 || len(r.deferred.applies) > 0 || r.follower.resigned != 0 || r.shouldCampaign()
}

// NextTick returns when an Awake replica next needs a Tick, unless something else happens first.
func (r *Replica) NextTick() time.Duration {
	if r.leader != nil && r.leader.handover == nil && len(r.held.calls) == 0 && !r.Blocked() {
		return r.leader.beatAt
	}
	return 0
}

// PeerChanged notes that support with a node has begun, ended or been
// renumbered, and reports whether this replica should get a Tick for it.
func (r *Replica) PeerChanged(node kv.NodeID) bool {
	peer, ok := r.state.Descriptor.ReplicaOn(node)
	switch {
	case !ok && node != r.follower.promise.node:
		return false
	case r.leader != nil:
		if !r.env.Support.Peer(node).Up(r.env.Now) {
			r.group.ReportUnreachable(uint64(peer.ID))
		}
		r.leader.beatNow(r.env)
	default:
		r.reconsiderLeader()
	}
	return true
}

// quorumUp reports whether enough replicas' nodes support this one to elect it.
func (r *Replica) quorumUp() bool { return r.state.Descriptor.HasQuorum(r.nodeUp) }

func (r *Replica) nodeUp(node kv.NodeID) bool {
	return node == r.env.Node || r.env.Support.Peer(node).Up(r.env.Now)
}
