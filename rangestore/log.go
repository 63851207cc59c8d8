package rangestore

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"iter"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/rangekv/rangekv/kv"
)

// Position names a Raft entry.
type Position struct {
	Index, Term uint64
}

func (p Position) encode() []byte { return kv.AppendUint(kv.AppendUint(nil, p.Index), p.Term) }

// HardState is what a replica must remember of Raft, besides its log. A
// replica has one from its first vote, which may come before its data does.
type HardState struct {
	Replica            kv.ReplicaID
	Term, Vote, Commit uint64
}

const entryHeaderBytes = 9

// rangeDeleteFrom is the number of entries from which one range deletion is
// cheaper than their point deletions. Below it, the cost that range deletions
// put on every later read of the memtable is the greater.
const rangeDeleteFrom = 4096

// SetHardState stores a replica's hard state.
func (b *Batch) SetHardState(id kv.RangeID, h HardState) {
	var buf [4 * binary.MaxVarintLen64]byte
	value := kv.AppendUint(kv.AppendUint(kv.AppendUint(kv.AppendUint(buf[:0], h.Replica), h.Term), h.Vote), h.Commit)
	b.key = rangeKey(b.key[:0], voteSpace, id)
	b.set(b.key, value)
}

// SetEntries stores log entries, replacing any at the same indexes.
func (b *Batch) SetEntries(id kv.RangeID, entries []*raftpb.Entry) {
	for _, entry := range entries {
		b.key = logKey(b.key[:0], id, entry.GetIndex())
		op := b.batch.SetDeferred(len(b.key), entryHeaderBytes+len(entry.GetData()))
		copy(op.Key, b.key)
		binary.BigEndian.PutUint64(op.Value, entry.GetTerm())
		op.Value[8] = byte(entry.GetType())
		copy(op.Value[entryHeaderBytes:], entry.GetData())
		b.store.check(op.Finish())
	}
}

// DeleteEntries removes the log entries from first through last.
func (b *Batch) DeleteEntries(id kv.RangeID, first, last uint64) {
	if last >= first+rangeDeleteFrom {
		b.clear(bounds{logKey(nil, id, first), logKey(nil, id, last+1)})
		return
	}
	for index := first; index <= last; index++ {
		b.key = logKey(b.key[:0], id, index)
		b.delete(b.key)
	}
}

// SetTruncated records the entry before the first in a range's log.
func (b *Batch) SetTruncated(id kv.RangeID, p Position) {
	b.key = rangeKey(b.key[:0], truncatedSpace, id)
	b.set(b.key, p.encode())
}

// Truncated returns the entry before the first in a range's log.
func (v *View) Truncated(id kv.RangeID) Position {
	v.key = rangeKey(v.key[:0], truncatedSpace, id)
	d := kv.NewDecoder(v.lookup(v.key))
	p := Position{Index: d.Uint(), Term: d.Uint()}
	v.store.check(d.Finish())
	return p
}

// HardStates yields the hard state of each range that has one.
func (v *View) HardStates() iter.Seq2[kv.RangeID, HardState] {
	return func(yield func(kv.RangeID, HardState) bool) {
		for key, value := range v.walk(wholeSpace(voteSpace), false) {
			d := kv.NewDecoder(value)
			h := HardState{Replica: kv.ReplicaID(d.Uint()), Term: d.Uint(), Vote: d.Uint(), Commit: d.Uint()}
			if v.store.check(d.Finish()); !yield(rangeOf(key), h) {
				return
			}
		}
	}
}

// LogOutline yields the position and data size of each of a range's entries after an index.
func (v *View) LogOutline(id kv.RangeID, after uint64) iter.Seq2[Position, int] {
	return func(yield func(Position, int) bool) {
		for key, value := range v.walk(bounds{logKey(nil, id, after+1), rangeKey(nil, logSpace, id+1)}, false) {
			p := Position{Index: binary.BigEndian.Uint64(key[rangePrefixBytes:]), Term: binary.BigEndian.Uint64(value)}
			if !yield(p, len(value)-entryHeaderBytes) {
				return
			}
		}
	}
}

// Entries returns the stored entries from first through last.
func (s *Store) Entries(id kv.RangeID, first, last uint64) []*raftpb.Entry {
	view := s.View()
	defer view.Close()
	var entries []*raftpb.Entry
	for key, value := range view.walk(bounds{logKey(nil, id, first), logKey(nil, id, last+1)}, false) {
		entries = append(entries, &raftpb.Entry{
			Index: new(binary.BigEndian.Uint64(key[rangePrefixBytes:])),
			Term:  new(binary.BigEndian.Uint64(value)),
			Type:  raftpb.EntryType(value[8]).Enum(),
			Data:  bytes.Clone(value[entryHeaderBytes:]),
		})
	}
	if uint64(len(entries)) != last-first+1 {
		s.check(fmt.Errorf("range %d has %d of its log entries %d to %d", id, len(entries), first, last))
	}
	return entries
}
