package replica

import (
	"time"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/rangekv/rangekv/kv"
)

const (
	// campaignStagger separates the first campaigns of replicas that lose their
	// leader together.
	campaignStagger = 40 * time.Millisecond
	// campaignRetry is the least wait for an election to end. It grows with failures.
	campaignRetry = 100 * time.Millisecond

	// transferContext is how Raft marks the votes that a leader asked for.
	transferContext = "CampaignTransfer"
)

// follower is a replica's state while it does not lead.
type follower struct {
	promise promise
	// contact is whoever sent the last message. An empty replica knows no one else.
	contact kv.Replica

	// summons is the leader's word to take over, kept until all that is committed has applied.
	summons *Message

	campaignAt time.Duration
	campaigns  int
	// resigned is the term that this replica last led in, until it finds another leader.
	resigned uint64

	// target is the commit index that the leader had when it was first heard.
	target uint64
	// needless is how far the leader has truncated its log.
	needless uint64
	// learner is set if, by the leader's last word, no quorum counts on this replica.
	learner bool
}

// promise is a follower's word not to help replace the leader of a term. It is
// kept apart from Raft, whose own guard counts ticks and yields to any higher term.
type promise struct {
	node   kv.NodeID
	term   uint64
	number uint64
}

func (p promise) holds(env *Env) bool {
	return p.number != 0 && env.Support.Peer(p.node).Given(env.Now) == p.number
}

func (r *Replica) nodeOf(raftID uint64) kv.NodeID {
	if id := kv.ReplicaID(raftID); id != r.follower.contact.ID {
		return r.state.Descriptor.NodeOf(id)
	}
	return r.follower.contact.Node
}

// stepFromLeader ignores a node that has no support, whose messages would
// otherwise keep breaking off the campaigns to replace it.
func (r *Replica) stepFromLeader(m Message) {
	f, term := &r.follower, m.Raft.GetTerm()
	number := r.env.Support.Peer(m.Peer).Given(r.env.Now)
	if number == 0 || len(m.Raft.GetEntries()) > 0 && r.swamped() {
		return
	}
	if m.Raft.GetType() == raftpb.MsgTimeoutNow && r.group.BasicStatus().GetCommit() > r.state.Applied.Index {
		// Raft ignores it if one of those entries changes the group, as in a move it does.
		f.summons, r.deferred.due = &m, true
		return
	}
	next := promise{node: m.Peer, term: term, number: number}
	current := f.promise == next || term >= r.group.BasicStatus().GetTerm()
	f.contact = kv.Replica{ID: kv.ReplicaID(m.Raft.GetFrom()), Node: m.Peer}
	r.step(m.Raft)
	switch {
	case !current:
	case m.Raft.GetType() == raftpb.MsgTimeoutNow:
		f.promise = promise{}
		r.postponeCampaign()
	case f.promise != next:
		f.promise, f.target, f.campaigns, f.resigned = next, m.Commit, 0, 0
		fallthrough
	default:
		f.needless, f.learner = max(f.needless, m.Needless), m.Learner
	}
}

// swamped reports whether the disk is too far behind for more entries to be
// taken. The leader sends them again.
func (r *Replica) swamped() bool {
	unapplied := r.log.bytesAfter(r.state.Applied.Index) - r.log.bytesAfter(r.hard.Commit)
	return r.id != kv.SystemRange && (r.env.LogBytes > r.env.LogBudget || unapplied > 32*maxBatchBytes)
}

// mayVote decides whether Raft is to see a request for a vote.
func (r *Replica) mayVote(m Message) bool {
	f, newer := &r.follower, m.Raft.GetTerm() > r.follower.promise.term
	switch {
	case string(m.Raft.GetContext()) == transferContext:
		// The leader gave up its lease before it asked for this election.
	case r.leader != nil && r.quorumUp():
		r.leader.remind(r.env, m.Peer)
		return false
	case r.env.Now < r.env.Support.QuietUntil():
		return false
	case f.promise.holds(r.env) && (m.Peer != f.promise.node || !newer):
		// Only the leader can end a promise early: by standing again, or by saying
		// that it no longer leads. This replica may have missed its successor.
		r.DoubtLeader()
		return false
	}
	if newer {
		f.promise = promise{}
	}
	if m.Raft.GetType() == raftpb.MsgVote || m.Raft.GetIndex() >= r.log.last() {
		r.postponeCampaign() // the candidate may well win
	}
	return true
}

// Doubt asks a node whether it still leads a range in a term or, as a release,
// tells one that this node does not.
type Doubt struct {
	// Peer is the node it is for or, once received, from.
	Peer  kv.NodeID
	Range kv.RangeID
	Term  uint64
}

// DoubtLeader asks the node that has the replica's promise, if any has, whether it still leads.
func (r *Replica) DoubtLeader() {
	if p := r.follower.promise; p.holds(r.env) {
		r.env.Doubts = append(r.env.Doubts, Doubt{Peer: p.node, Range: r.id, Term: p.term})
	}
}

// Release ends the promise to a leader whose term is over.
func (r *Replica) Release(doubt Doubt) {
	if f := &r.follower; f.promise.node == doubt.Peer && f.promise.term == doubt.Term {
		f.promise = promise{}
		r.postponeCampaign()
	}
}

// reconsiderLeader schedules an election if the promise has lapsed.
func (r *Replica) reconsiderLeader() {
	f := &r.follower
	f.campaigns = 0
	if f.promise.number != 0 && !f.promise.holds(r.env) {
		f.promise = promise{}
		f.campaignAt = r.env.Now + r.stagger()
	} else {
		f.campaignAt = max(min(f.campaignAt, r.env.Now+2*campaignRetry), r.env.Now+r.stagger())
	}
}

// stagger gives the replicas that are up their turns in the descriptor's
// order, so that a small cluster's leaders tend to land with the oracle.
func (r *Replica) stagger() (wait time.Duration) {
	for _, replica := range r.state.Descriptor.Replicas {
		if replica.Node == r.env.Node {
			break
		}
		if r.nodeUp(replica.Node) {
			wait += campaignStagger
		}
	}
	return wait
}

func (r *Replica) postponeCampaign() {
	wait := campaignRetry << min(r.follower.campaigns/2, 4)
	r.follower.campaignAt = r.env.Now + wait + r.stagger() + time.Duration(r.env.Rand.Int64N(int64(wait)))
}

func (r *Replica) shouldCampaign() bool {
	self, member := r.state.Descriptor.ReplicaOn(r.env.Node)
	return member && self.Role != kv.Learner && !r.follower.promise.holds(r.env) && r.quorumUp() && !r.env.Support.Stopping
}

func (r *Replica) tickFollower() {
	f := &r.follower
	campaign := r.shouldCampaign()
	if r.env.Now < max(f.campaignAt, r.env.Support.QuietUntil()+r.stagger()) || !campaign && f.resigned == 0 {
		return
	}
	r.postponeCampaign()
	if f.campaigns++; campaign {
		f.promise = promise{}
		_ = r.group.Campaign() // it has no error to give
		return
	}
	// Its followers sleep on their promises, and it cannot wake them by standing again.
	for _, node := range r.state.Descriptor.Nodes() {
		r.env.Releases = append(r.env.Releases, Doubt{Peer: node, Range: r.id, Term: f.resigned})
	}
}

// CaughtUp reports whether the replica has a leader, and has applied all that
// was committed when it found it. One that no quorum counts on always has.
func (r *Replica) CaughtUp() bool {
	if r.leader != nil {
		return r.Ready()
	}
	f := &r.follower
	if !f.promise.holds(r.env) {
		return !r.HasData() // an empty one may be of a range that is long gone
	}
	return f.learner || r.HasData() && r.state.Applied.Index >= f.target
}
