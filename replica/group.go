package replica

import (
	"go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"

	"github.com/rangekv/rangekv/kv"
)

// The descriptor is the only record of who is in a group. Raft's own forms are derived from it.

func confState(desc *kv.Descriptor) *raftpb.ConfState {
	conf, joint := &raftpb.ConfState{AutoLeave: new(false)}, desc.Joint()
	for _, replica := range desc.Replicas {
		id := uint64(replica.ID)
		before, after := replica.Role.Votes()
		switch {
		case after:
			conf.Voters = append(conf.Voters, id)
		case before:
			conf.LearnersNext = append(conf.LearnersNext, id)
		default:
			conf.Learners = append(conf.Learners, id)
		}
		if before && joint {
			conf.VotersOutgoing = append(conf.VotersOutgoing, id)
		}
	}
	return conf
}

// confChange returns the one step that leads from a group to the next.
func confChange(old, next *kv.Descriptor) *raftpb.ConfChangeV2 {
	conf := &raftpb.ConfChangeV2{}
	if old.Joint() {
		return conf // an empty change leaves the joint state
	}
	if next.Joint() {
		conf.Transition = raftpb.ConfChangeTransitionJointExplicit.Enum()
	}
	add := func(kind raftpb.ConfChangeType, id kv.ReplicaID) {
		conf.Changes = append(conf.Changes, &raftpb.ConfChangeSingle{Type: &kind, NodeId: new(uint64(id))})
	}
	for _, replica := range next.Replicas {
		switch {
		case replica.Role == kv.Incoming:
			add(raftpb.ConfChangeAddNode, replica.ID)
		case replica.Role == kv.Outgoing, old.NodeOf(replica.ID) == 0:
			add(raftpb.ConfChangeAddLearnerNode, replica.ID)
		}
	}
	for _, replica := range old.Replicas {
		if next.NodeOf(replica.ID) == 0 {
			add(raftpb.ConfChangeRemoveNode, replica.ID)
		}
	}
	return conf
}

// regroup tells Raft of the changes of replicas that have applied since old.
func (r *Replica) regroup(old kv.Descriptor, groups []kv.Descriptor) {
	for _, next := range groups {
		r.group.ApplyConfChange(confChange(&old, &next))
		old = next
	}
	if r.noticeRole(); r.leader != nil {
		r.leader.beatNow(r.env)
	}
}

// learnCommit takes the commit index from a refusal to vote. A candidate that
// lost its own in a crash may be asking a group that a committed entry has
// replaced, in which the one replica with a longer log can no longer stand.
// Raft takes a commit index only from a leader, so the refuser poses as one.
func (r *Replica) learnCommit(m Message) {
	r.Flush() // so that the log is as Raft has it
	status := r.group.BasicStatus()
	if term, err := (storage{r}).Term(m.Commit); err != nil || term != m.CommitTerm || m.Commit <= status.GetCommit() || status.Lead != 0 {
		return
	}
	r.step(&raftpb.Message{Type: raftpb.MsgHeartbeat.Enum(), From: m.Raft.From, To: m.Raft.To, Term: status.Term, Commit: &m.Commit})
	_ = r.group.ForgetLeader() // it has no error to give
}

// Following returns, to a leader, the last index that a node's replica is known
// to have, and whether it is close enough behind to be given a vote or the lead.
func (r *Replica) Following(node kv.NodeID) (match uint64, near bool) {
	r.eachFollower(func(follower kv.NodeID, progress tracker.Progress) {
		if follower == node {
			match = progress.Match
			near = r.nodeUp(node) && progress.State == tracker.StateReplicate && r.log.bytesAfter(match) <= 4*maxBatchBytes
		}
	})
	return match, near
}

// Retire ends a replica that is to be deleted. No read is served from it again,
// and the calls that it has are sent elsewhere. Only Appended and Applied may
// be called afterwards, for the effects under way, until it is Quiet.
func (r *Replica) Retire() {
	if r.gate.shut(); r.leader != nil {
		r.resign()
	}
	r.deferred.due = true
	r.releaseApplies()
	r.dropSpreadReads()
	r.env.Redirects = append(r.env.Redirects, r.held.take(r.env)...)
	r.group = nil
}

// Quiet reports whether the replica has no effect under way.
func (r *Replica) Quiet() bool { return r.appending == 0 && r.applying == 0 }
