package replica

import (
	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rangestore"
)

// A log is truncated once that would drop this many entries or bytes. Dropping
// them early, while they are only buffered, spares writing them to the engine.
const (
	truncateEntries = 8
	truncateBytes   = 256 << 10
	// entryOverhead stands for the bytes that an entry takes besides its data.
	entryOverhead = 32
)

// raftLog is a replica's log as it will be once the appends under way are
// written. Raft reads those from its own memory until they are.
type raftLog struct {
	truncated rangestore.Position
	// outline has an element for each entry after truncated.
	outline []entryOutline
	// startBytes is the endBytes that the truncated entry had.
	startBytes int64
	// cached are the last entries, back to the first that has not applied.
	cached []*raftpb.Entry
}

type entryOutline struct {
	term uint64
	// endBytes is a running total of entries' sizes.
	endBytes int64
}

func (l *raftLog) last() uint64 { return l.truncated.Index + uint64(len(l.outline)) }

func (l *raftLog) term(index uint64) uint64 {
	if index == l.truncated.Index {
		return l.truncated.Term
	}
	return l.outline[index-l.truncated.Index-1].term
}

func (l *raftLog) bytesThrough(index uint64) int64 {
	if index <= l.truncated.Index {
		return l.startBytes
	}
	return l.outline[index-l.truncated.Index-1].endBytes
}

func (l *raftLog) bytesAfter(index uint64) int64 {
	return l.bytesThrough(l.last()) - l.bytesThrough(min(index, l.last()))
}

func (l *raftLog) extend(term uint64, dataBytes int) {
	l.outline = append(l.outline, entryOutline{term: term, endBytes: l.bytesThrough(l.last()) + int64(dataBytes) + entryOverhead})
}

// append replaces the log from the first of entries on.
func (l *raftLog) append(entries []*raftpb.Entry) {
	replaced := int(l.last() + 1 - entries[0].GetIndex())
	l.outline = l.outline[:len(l.outline)-replaced]
	l.cached = append(l.cached[:max(len(l.cached)-replaced, 0)], entries...)
	for _, entry := range entries {
		l.extend(entry.GetTerm(), len(entry.GetData()))
	}
}

// uncache lets go of the entries up to an index.
func (l *raftLog) uncache(index uint64) {
	for len(l.cached) > 0 && l.cached[0].GetIndex() <= index {
		l.cached[0], l.cached = nil, l.cached[1:]
	}
	if len(l.cached) == 0 {
		l.cached = nil
	}
}

func (l *raftLog) worthTruncating(index uint64) bool {
	return index > l.truncated.Index &&
		(index-l.truncated.Index >= truncateEntries || l.bytesThrough(index)-l.startBytes >= truncateBytes)
}

func (l *raftLog) truncate(index uint64) {
	truncated, startBytes := rangestore.Position{Index: index, Term: l.term(index)}, l.bytesThrough(index)
	l.outline = append([]entryOutline(nil), l.outline[index-l.truncated.Index:]...)
	l.truncated, l.startBytes = truncated, startBytes
}

// storage is a replica as its Raft group reads it.
type storage struct{ r *Replica }

var _ raft.Storage = storage{}

func (s storage) InitialState() (*raftpb.HardState, *raftpb.ConfState, error) {
	hard := s.r.hard
	return &raftpb.HardState{Term: &hard.Term, Vote: &hard.Vote, Commit: &hard.Commit}, confState(&s.r.state.Descriptor), nil
}

func (s storage) FirstIndex() (uint64, error) { return s.r.log.truncated.Index + 1, nil }

func (s storage) LastIndex() (uint64, error) { return s.r.log.last(), nil }

func (s storage) Term(index uint64) (uint64, error) {
	switch l := &s.r.log; {
	case index < l.truncated.Index:
		return 0, raft.ErrCompacted
	case index > l.last():
		return 0, raft.ErrUnavailable
	default:
		return l.term(index), nil
	}
}

func (s storage) Entries(low, high, maxBytes uint64) ([]*raftpb.Entry, error) {
	l := &s.r.log
	if low <= l.truncated.Index {
		return nil, raft.ErrCompacted
	}
	last := low
	for last+1 < high && uint64(l.bytesThrough(last+1)-l.bytesThrough(low-1)) <= maxBytes {
		last++
	}
	firstCached := l.last() + 1 - uint64(len(l.cached))
	var entries []*raftpb.Entry
	if low < firstCached {
		if low <= s.r.state.Applied.Index && s.r.id != kv.SystemRange {
			// These are for a follower. Given none, Raft tries again at its next heartbeat.
			if s.r.env.CatchUpBytes <= 0 {
				return nil, nil
			}
			s.r.env.CatchUpBytes -= l.bytesThrough(last) - l.bytesThrough(low-1)
		}
		entries = s.r.env.StoredEntries(s.r.id, low, min(last, firstCached-1))
	}
	if last >= firstCached {
		entries = append(entries, l.cached[max(low, firstCached)-firstCached:last+1-firstCached]...)
	}
	return entries, nil
}

func (s storage) Snapshot() (*raftpb.Snapshot, error) { return raftSnapshot(&s.r.state), nil }
