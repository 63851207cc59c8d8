package replica

import (
	"go.etcd.io/raft/v3/raftpb"

	"github.com/rangekv/rangekv/kv"
)

// Message is a Raft message between two replicas, and what rides with it.
type Message struct {
	// Peer is the node it is for or, once received, from. It is not encoded.
	Peer  kv.NodeID
	Range kv.RangeID
	Raft  *raftpb.Message
	// Support, on a follower's acknowledgement, is the number of its promise.
	Support uint64
	// Commit is the sender's commit index. A refusal to vote has its term too.
	Commit, CommitTerm uint64
	// Needless, from a leader, is an index up to which no replica needs the log.
	Needless uint64
	// Learner, from a leader, is set if the receiver has no vote.
	Learner bool
}

// Data appends the data of the message's entries, which follow its encoding.
// They never change, so they can be sent without being copied.
func (m *Message) Data(list [][]byte) [][]byte {
	for _, entry := range m.Raft.GetEntries() {
		list = append(list, entry.GetData())
	}
	return list
}

// Append encodes all but the Data. This is several times cheaper than protobuf's
// reflection, and leaves out the fields that never cross the network.
func (m *Message) Append(b []byte) []byte {
	r := m.Raft
	for _, field := range [...]uint64{
		uint64(m.Range), m.Support, m.Commit, m.CommitTerm, m.Needless, uint64(r.GetType()),
		r.GetTo(), r.GetFrom(), r.GetTerm(), r.GetLogTerm(), r.GetIndex(), r.GetCommit(), r.GetRejectHint(),
	} {
		b = kv.AppendUint(b, field)
	}
	b = kv.AppendBytes(kv.AppendBool(kv.AppendBool(b, r.GetReject()), m.Learner), r.GetContext())
	b = kv.AppendCount(b, len(r.GetEntries()))
	for _, entry := range r.GetEntries() {
		b = kv.AppendCount(kv.AppendUint(kv.AppendUint(b, entry.GetTerm()), uint64(entry.GetType())), len(entry.GetData()))
	}
	return b
}

// wireMessage and wireEntry hold what a Raft value's pointer fields point to,
// so that each takes one allocation.
type wireMessage struct {
	raftpb.Message
	kind                                               raftpb.MessageType
	to, from, term, logTerm, index, commit, rejectHint uint64
	reject                                             bool
}

type wireEntry struct {
	raftpb.Entry
	kind        raftpb.EntryType
	index, term uint64
}

// DecodeMessage reads a message that shares the input's memory. It refuses the
// kinds that no replica sends another.
func DecodeMessage(d *kv.Decoder) Message {
	m := Message{Range: kv.RangeID(d.Uint()), Support: d.Uint(), Commit: d.Uint(), CommitTerm: d.Uint(), Needless: d.Uint()}
	w := &wireMessage{
		kind: raftpb.MessageType(d.Uint()), to: d.Uint(), from: d.Uint(), term: d.Uint(),
		logTerm: d.Uint(), index: d.Uint(), commit: d.Uint(), rejectHint: d.Uint(), reject: d.Bool(),
	}
	w.Type, w.To, w.From, w.Term, w.LogTerm = &w.kind, &w.to, &w.from, &w.term, &w.logTerm
	w.Index, w.Commit, w.RejectHint, w.Reject = &w.index, &w.commit, &w.rejectHint, &w.reject
	m.Learner = d.Bool()
	if context := d.Bytes(); len(context) > 0 {
		w.Context = context
	}
	sizes := make([]int, 0, 8)
	for n := d.Count(); n > 0 && !d.Failed(); n-- {
		e := &wireEntry{index: w.index + 1 + uint64(len(w.Entries)), term: d.Uint(), kind: raftpb.EntryType(d.Uint())}
		e.Index, e.Term, e.Type = &e.index, &e.term, &e.kind
		w.Entries, sizes = append(w.Entries, &e.Entry), append(sizes, d.Count())
	}
	for i, entry := range w.Entries {
		entry.Data = d.Take(sizes[i])
	}
	if !fromLeader(w.kind) && !asksVote(w.kind) && !isResponse(w.kind) || w.kind == raftpb.MsgSnap ||
		w.term == 0 || w.to == 0 || w.from == 0 {
		d.Fail()
	}
	m.Raft = &w.Message
	return m
}

func fromLeader(t raftpb.MessageType) bool {
	return t == raftpb.MsgApp || t == raftpb.MsgHeartbeat || t == raftpb.MsgSnap || t == raftpb.MsgTimeoutNow
}

func asksVote(t raftpb.MessageType) bool { return t == raftpb.MsgVote || t == raftpb.MsgPreVote }

func acknowledges(t raftpb.MessageType) bool {
	return t == raftpb.MsgAppResp || t == raftpb.MsgHeartbeatResp
}

func refusesVote(m *raftpb.Message) bool {
	return m.GetReject() && (m.GetType() == raftpb.MsgVoteResp || m.GetType() == raftpb.MsgPreVoteResp)
}

func isResponse(t raftpb.MessageType) bool {
	return acknowledges(t) || t == raftpb.MsgVoteResp || t == raftpb.MsgPreVoteResp
}
