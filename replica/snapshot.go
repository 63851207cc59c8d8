package replica

import (
	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rangestore"
	"github.com/rangekv/rangekv/replica/eval"
)

// SnapshotNeed is a leader's wish to send a follower a snapshot. The host
// answers each with SnapshotSent.
type SnapshotNeed struct {
	Replica *Replica
	To      kv.Replica
	// Offer lacks its State, which is that of the view to be sent.
	Offer Offer
}

// Offer describes a snapshot to its receiver. With no To, it is not of the
// range in State, but of the child that a split of that range is placing.
type Offer struct {
	From, To kv.ReplicaID
	// Term is the sender's, and Truncated the index after which it has the log.
	Term, Truncated uint64
	// Relief is set if the copy is to take load off a busy leader.
	Relief bool
	State  eval.State
}

// Append encodes the offer.
func (o *Offer) Append(b []byte) []byte {
	b = kv.AppendUint(kv.AppendUint(kv.AppendUint(kv.AppendUint(b, o.From), o.To), o.Term), o.Truncated)
	return kv.AppendBytes(kv.AppendBool(b, o.Relief), o.State.Append(nil))
}

// DecodeOffer reads an offer that outlives the input.
func DecodeOffer(b []byte) (Offer, error) {
	d := kv.NewDecoder(b)
	o := Offer{From: kv.ReplicaID(d.Uint()), To: kv.ReplicaID(d.Uint()), Term: d.Uint(), Truncated: d.Uint(), Relief: d.Bool()}
	state := d.Bytes()
	if err := d.Finish(); err != nil {
		return o, err
	}
	var err error
	o.State, err = eval.DecodeState(state)
	return o, err
}

// Snapshot is an offer whose data has arrived.
type Snapshot struct {
	Offer
	Sender kv.NodeID
	Tables *rangestore.Staging
	// Replaces is the index that the replica had applied when staging began.
	Replaces uint64
	// Absorbs, if not zero, is a frozen neighbour whose keys the snapshot has taken in.
	Absorbs kv.RangeID
}

func raftSnapshot(state *eval.State) *raftpb.Snapshot {
	return &raftpb.Snapshot{Metadata: &raftpb.SnapshotMetadata{
		Index: new(state.Applied.Index), Term: new(state.Applied.Term), ConfState: confState(&state.Descriptor),
	}}
}

func (r *Replica) needSnapshot(m *raftpb.Message) {
	to := kv.ReplicaID(m.GetTo())
	r.env.Snapshots = append(r.env.Snapshots, SnapshotNeed{
		Replica: r,
		To:      kv.Replica{ID: to, Node: r.state.Descriptor.NodeOf(to)},
		Offer:   Offer{From: r.hard.Replica, To: to, Term: m.GetTerm(), Truncated: r.log.truncated.Index},
	})
}

// SnapshotSent ends a need. After a failure, Raft soon asks again.
func (r *Replica) SnapshotSent(need SnapshotNeed, ok bool) {
	if r.Term() != need.Offer.Term {
		return
	}
	status := raft.SnapshotFailure
	if ok {
		status = raft.SnapshotFinish
	}
	r.group.ReportSnapshot(uint64(need.To.ID), status)
	r.leader.wake(r.env)
}

// Wants reports whether to take an offered snapshot now. If the leader's log
// will do instead, it tells the leader so.
func (r *Replica) Wants(offer *Offer) bool {
	if offer.State.Descriptor.NodeOf(offer.To) != r.env.Node || offer.Term < r.hard.Term || r.leader != nil {
		return false
	}
	if r.state.Applied.Index >= offer.Truncated {
		r.reportApplied()
		return false
	}
	return r.applying == 0
}

// reportApplied acknowledges the applied entries, unasked. A leader that found
// this replica empty has stopped probing it, and would otherwise go on
// offering snapshots.
func (r *Replica) reportApplied() {
	promise := r.follower.promise
	if leader, ok := r.state.Descriptor.ReplicaOn(promise.node); ok && promise.term == r.hard.Term {
		r.send(&raftpb.Message{
			Type: raftpb.MsgAppResp.Enum(), To: new(uint64(leader.ID)), From: new(uint64(r.hard.Replica)),
			Term: new(promise.term), Index: new(r.state.Applied.Index),
		})
	}
}

// Install offers Raft a staged snapshot, and reports whether an Append now
// installs it. It declines if the replica has changed since staging began,
// since the tables clear only what it held then.
func (r *Replica) Install(s *Snapshot) bool {
	if r.Flush(); r.applying > 0 || r.state.Applied.Index != s.Replaces {
		return false
	}
	r.stepFromLeader(Message{Peer: s.Sender, Commit: s.State.Applied.Index, Raft: &raftpb.Message{
		Type: raftpb.MsgSnap.Enum(), To: new(uint64(s.To)), From: new(uint64(s.From)),
		Term: new(s.Term), Snapshot: raftSnapshot(&s.State),
	}})
	if !r.group.HasReady() {
		return false
	}
	ready := r.group.Ready()
	r.handleReady(ready, s)
	return !raft.IsEmptySnap(ready.Snapshot)
}
