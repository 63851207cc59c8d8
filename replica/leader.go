package replica

import (
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"

	"github.com/rangekv/rangekv/change"
	"github.com/rangekv/rangekv/internal/liveness"
	"github.com/rangekv/rangekv/kv"
)

// liveLogFactor is how many times range.max_bytes of log a leader keeps for a
// follower that is up. For one that is down it keeps one. Past that, a snapshot
// is cheaper than the log.
const liveLogFactor = 4

// stuckAfter is how long a leader may finish none of its entries before it
// gives up, although its node is well. Each byte of them adds slowestByte, or on
// a slow link it would keep giving up and being sent the same writes again.
const (
	stuckAfter  = 3 * time.Second
	slowestByte = time.Microsecond
)

// leader is a replica's state for one term in which it leads.
type leader struct {
	term    uint64
	acks    map[kv.NodeID]ack
	queue   queue
	meter   meter
	blocked blockedCalls
	// watched is set while applies are to report all that they write.
	watched bool
	// handover is the transfer of leadership under way, if there is one.
	handover *handover

	// awake is set while a follower may lack something. Only then are Raft
	// heartbeats sent, the next at beatAt.
	awake  bool
	beatAt time.Duration
	// urgent is set if that one must be sent, however well appends flow.
	urgent bool
	// supportedAt is when a quorum was last seen to be up.
	supportedAt time.Duration
	// spreadUntil is when gets stop going to followers too.
	spreadUntil time.Duration
	// probing is set if Raft may be about to send an empty append to see what a follower has.
	probing bool
	// grantStale is set when acks or the horizon has changed since the gate's grant was made.
	grantStale bool
}

// ack is what a follower last said in this term.
type ack struct {
	support uint64
	commit  uint64
}

func (l *leader) acknowledged(m Message) {
	old := l.acks[m.Peer]
	l.acks[m.Peer] = ack{support: max(old.support, m.Support), commit: m.Commit}
	l.probing = l.probing || m.Raft.GetType() == raftpb.MsgHeartbeatResp || m.Raft.GetReject()
	l.grantStale = l.grantStale || m.Support > old.support
}

func (l *leader) wake(env *Env) {
	next := env.Now + liveness.Interval(env.Settings.Lease)
	if !l.awake || l.beatAt > next {
		l.awake, l.beatAt, l.supportedAt = true, next, env.Now
	}
}

func (l *leader) beatNow(env *Env) {
	l.wake(env)
	l.beatAt, l.urgent = env.Now, true
}

// remind makes sure that a follower which has lost sight of its leader hears from it.
func (l *leader) remind(env *Env, node kv.NodeID) {
	l.acks[node] = ack{support: l.acks[node].support}
	l.beatNow(env)
}

func (r *Replica) takeOffice(term uint64) {
	r.leader = &leader{term: term, acks: map[kv.NodeID]ack{}}
	r.restartMeter()
	r.dropSpreadReads()
	r.gate.spread.Store(false)
	r.leader.wake(r.env)
	r.follower = follower{}
	r.env.Elections++
}

func (r *Replica) resign() {
	r.gate.shut()
	l := r.leader
	r.leader, r.follower.resigned = nil, l.term
	r.abandon(&l.queue)
	l.blocked.unlock(r.env)
	r.postponeCampaign()
}

// stepDown ends the term from the inside. Raft has no call for that, but the
// first quorum check marks every follower inactive and the second then fails.
func (r *Replica) stepDown() {
	for range 2 {
		r.step(&raftpb.Message{Type: raftpb.MsgCheckQuorum.Enum(), From: new(raft.LocalAppendThread)})
	}
}

// ReportWrites says whether a leader's later applies are to be Watched.
func (r *Replica) ReportWrites(on bool) {
	if r.leader != nil {
		r.leader.watched = on
	}
}

// Term returns the term that the replica leads in, or zero.
func (r *Replica) Term() uint64 {
	if r.leader == nil {
		return 0
	}
	return r.leader.term
}

// Ready reports whether the replica leads and has applied an entry of its own
// term, and so everything that its predecessors acknowledged.
func (r *Replica) Ready() bool { return r.leader != nil && r.state.Applied.Term == r.leader.term }

// Leased reports whether no other replica can be leading now.
func (r *Replica) Leased() bool {
	if !r.mayLease() {
		return false
	}
	if grant := r.gate.grant.Load(); grant != nil && !r.leader.grantStale {
		return grant.lease.valid(r.env.Now)
	}
	l := r.lease()
	return l.valid(r.env.Now)
}

// Frozen reports whether the range is waiting to be merged into its left neighbour.
func (r *Replica) Frozen() bool { return r.state.Change.Phase == change.Frozen }

func (r *Replica) mayLease() bool {
	return r.Ready() && !r.Frozen() && (r.leader.handover == nil || !r.leader.handover.sent)
}

func (r *Replica) lease() lease {
	l := lease{self: r.env.Node, descriptor: r.state.Descriptor}
	for _, replica := range r.state.Descriptor.Replicas {
		if peer, number := r.env.Support.Peer(replica.Node), r.leader.acks[replica.Node].support; peer != nil && number != 0 {
			l.backers = append(l.backers, backer{peer: peer, number: number})
		}
	}
	return l
}

// publishGrant lets other goroutines serve reads, if they may.
func (r *Replica) publishGrant() {
	l := r.leader
	if (l.grantStale || r.gate.grant.Load() == nil) && r.mayLease() && l.queue.fence() == nil {
		r.gate.open(r.lease(), r.state.Scope())
		l.grantStale = false
	}
}

func (r *Replica) tickLeader() {
	l, now := r.leader, r.env.Now
	l.blocked.expire(r.env)
	up := r.quorumUp()
	if up {
		l.supportedAt = now
	}
	if now-l.supportedAt > r.env.Settings.Lease || r.stuck() {
		r.stepDown() // so that its callers look elsewhere, and its followers may elect another
		return
	}
	if r.expireHandover(); r.leader == nil || now < l.beatAt {
		return
	}
	interval, q := liveness.Interval(r.env.Settings.Lease), &l.queue
	l.beatAt = now + interval
	r.truncateLog()
	lacksEntries, lacksCommit := r.followerLacks()
	switch l.awake = !up || q.proposed > 0 || lacksEntries || lacksCommit; {
	case !l.awake:
	case l.urgent || !up || !r.onlyWrites():
		r.group.Tick()
	case now-q.progressAt < interval:
		// While appends flow, they do all that a heartbeat would.
	case q.proposed == 0 && !lacksEntries && now-q.progressAt < announceAfter:
		l.beatAt = q.progressAt + announceAfter
	default:
		r.group.Tick()
	}
	l.urgent = false
}

func (r *Replica) stuck() bool {
	q := &r.leader.queue
	return q.proposed > 0 && r.env.Now-q.progressAt > stuckAfter+time.Duration(r.log.bytesAfter(r.state.Applied.Index))*slowestByte
}

// followerLacks reports whether a follower that is up lacks an entry, and whether
// one lacks the commit index. Raft resends nothing unprompted. If one is being
// probed, or lacks a promise that counts, the next heartbeat becomes urgent.
func (r *Replica) followerLacks() (entries, commit bool) {
	r.eachFollower(func(node kv.NodeID, progress tracker.Progress) {
		if peer, ack := r.env.Support.Peer(node), r.leader.acks[node]; peer.Up(r.env.Now) {
			astray := progress.State != tracker.StateReplicate || progress.IsPaused() || ack.support != peer.Received(r.env.Now) ||
				r.log.last()-min(progress.Match, r.log.last()) > maxWindow
			r.leader.urgent = r.leader.urgent || astray
			entries, commit = entries || astray || progress.Match < r.log.last(), commit || ack.commit < r.log.last()
		}
	})
	return entries, commit
}

// lowestNeeded returns the index after which some follower is worth keeping the log for.
func (r *Replica) lowestNeeded() uint64 {
	lowest := r.log.last()
	r.eachFollower(func(node kv.NodeID, progress tracker.Progress) {
		has, limit := max(progress.Match, progress.PendingSnapshot), r.env.Settings.RangeMaxBytes
		if progress.State == tracker.StateProbe {
			has = max(has, progress.Next-1)
		}
		if r.nodeUp(node) {
			limit *= liveLogFactor
		}
		if progress.Match == 0 && progress.PendingSnapshot == 0 {
			has = r.log.truncated.Index // nothing is known of it in this term
		}
		if has >= r.log.truncated.Index && r.log.bytesAfter(has) <= limit {
			lowest = min(lowest, has)
		}
	})
	return lowest
}

func (r *Replica) eachFollower(visit func(kv.NodeID, tracker.Progress)) {
	r.group.WithProgress(func(id uint64, _ raft.ProgressType, progress tracker.Progress) {
		if kv.ReplicaID(id) != r.hard.Replica {
			visit(r.state.Descriptor.NodeOf(kv.ReplicaID(id)), progress)
		}
	})
}
