package replica

import (
	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/rangekv/rangekv/replica/eval"
)

// Flush turns what has happened since the last one into effects.
func (r *Replica) Flush() {
	for {
		if r.leader != nil {
			r.proposeReady()
			r.advanceHandover()
		}
		if !r.group.HasReady() {
			break
		}
		r.handleReady(r.group.Ready(), nil)
	}
	r.advanceSpreadReads()
	r.releaseApplies()
	r.releaseHeld()
	if r.leader != nil {
		r.leader.probing = false
		r.publishGrant()
	}
}

// handleReady takes the snapshot, if there is one, that Ready may hand back.
func (r *Replica) handleReady(ready raft.Ready, snapshot *Snapshot) {
	if ready.SoftState != nil {
		r.noticeRole()
	}
	if hard := ready.HardState; hard != nil {
		r.hard.Term, r.hard.Vote, r.hard.Commit = hard.GetTerm(), hard.GetVote(), hard.GetCommit()
	}
	var votes []*raftpb.Message
	for _, m := range ready.Messages {
		switch m.GetType() {
		case raftpb.MsgVote:
			// A candidate that forgot its term in a crash could win it twice.
			votes = append(votes, m)
		case raftpb.MsgStorageAppend:
			r.append(&ready, snapshot, append(votes, m.GetResponses()...))
		case raftpb.MsgStorageApply:
			r.deferApply(m)
		case raftpb.MsgSnap:
			r.needSnapshot(m)
		default:
			if !r.onlyAnnouncesWrites(m) {
				r.send(m)
			}
		}
	}
}

func (r *Replica) append(ready *raft.Ready, snapshot *Snapshot, responses []*raftpb.Message) {
	installs := !raft.IsEmptySnap(ready.Snapshot)
	if !ready.MustSync && !installs && r.appending == 0 {
		// Only the commit index moved, and that can be learned again.
		r.deliver(responses)
		return
	}
	a := &Append{Replica: r, entries: ready.Entries, responses: responses}
	if installs {
		r.gate.shut()
		r.installing = true
		a.Installs, r.log = snapshot, raftLog{truncated: snapshot.State.Applied}
	}
	if ready.MustSync || installs {
		a.hard = new(r.hard)
	}
	if len(a.entries) > 0 {
		if a.entries[0].GetIndex() <= r.log.last() {
			a.replaces = r.log.last()
		}
		r.log.append(a.entries)
	}
	r.submit(a)
}

func entryBytes(entries []*raftpb.Entry) (bytes int) {
	for _, entry := range entries {
		bytes += len(entry.GetData()) + entryOverhead
	}
	return bytes
}

func (r *Replica) submit(a *Append) {
	r.appending++
	r.env.LogBytes += entryBytes(a.entries)
	r.env.Appends = append(r.env.Appends, a)
}

// Appended takes an append that has been written.
func (r *Replica) Appended(a *Append) {
	r.appending--
	r.env.LogBytes -= entryBytes(a.entries)
	if a.Installs != nil {
		r.state, r.machine, r.installing = a.Installs.State, eval.NewMachine(a.Installs.State), false
	}
	if r.group != nil {
		r.deliver(a.responses)
	}
}

// Applied takes an apply whose batch has been committed.
func (r *Replica) Applied(a *Apply) {
	r.applying--
	r.env.LogBytes -= entryBytes(a.entries)
	old, horizon := r.state.Descriptor, r.state.History.Horizon
	if r.state = a.State; r.group == nil {
		return
	}
	if old.Epoch != r.state.Descriptor.Epoch || r.Frozen() || a.Erased {
		r.gate.shut()
	}
	if r.leader != nil && old.Span != r.state.Descriptor.Span {
		r.restartMeter()
	}
	r.log.uncache(r.state.Applied.Index)
	r.deliver(a.responses)
	if r.leader != nil {
		r.leader.grantStale = r.leader.grantStale || horizon != r.state.History.Horizon
		r.finish(a.Outcomes)
		if a.Unlocked || old.Epoch != r.state.Descriptor.Epoch {
			r.leader.blocked.unlock(r.env)
		}
	}
	if len(a.Groups) > 0 {
		r.regroup(old, a.Groups)
	}
	if summons := r.follower.summons; summons != nil {
		r.follower.summons = nil
		r.stepFromLeader(*summons)
	}
	r.truncateLog()
}

func (r *Replica) deliver(responses []*raftpb.Message) {
	for _, m := range responses {
		if m.GetTo() == uint64(r.hard.Replica) {
			r.step(m)
		} else {
			r.send(m)
		}
	}
}

func (r *Replica) send(m *raftpb.Message) {
	out := Message{Peer: r.nodeOf(m.GetTo()), Range: r.id, Raft: m, Commit: r.hard.Commit}
	if promise := r.follower.promise; promise.node == out.Peer && promise.term == m.GetTerm() {
		out.Support = promise.number
	}
	if r.leader != nil {
		out.Needless, out.Learner = r.log.truncated.Index, !r.state.Descriptor.VotesOn(out.Peer)
	}
	if refusesVote(m) {
		out.CommitTerm, _ = storage{r}.Term(out.Commit) // zero, if the log has yet to reach it
	}
	if out.Peer != 0 {
		r.env.Messages = append(r.env.Messages, out)
	}
}

// truncateLog drops the entries that this replica has applied and no other needs.
func (r *Replica) truncateLog() {
	index := r.state.Applied.Index
	if r.leader == nil {
		// The leader's word stands, so that its successor can catch others up.
		if index = min(index, r.follower.needless); index <= r.log.truncated.Index {
			return
		}
	} else {
		if !r.log.worthTruncating(index) {
			return
		}
		if index = min(index, r.lowestNeeded()); !r.log.worthTruncating(index) {
			return
		}
	}
	a := &Append{Replica: r, truncates: r.log.truncated.Index + 1}
	r.log.truncate(index)
	a.truncated = r.log.truncated
	r.submit(a)
}
