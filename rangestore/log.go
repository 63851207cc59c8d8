package rangestore

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"iter"
	"slices"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/rangekv/rangekv/kv"
)

// Position names a Raft entry.
type Position struct {
	Index, Term uint64
}

func (p Position) encode() []byte { return kv.AppendUint(kv.AppendUint(nil, p.Index), p.Term) }

func decodePosition(b []byte) (Position, error) {
	d := kv.NewDecoder(b)
	p := Position{Index: d.Uint(), Term: d.Uint()}
	return p, d.Finish()
}

// HardState is what a replica must remember of Raft, besides its log. A
// replica has one from its first vote, which may come before its data does.
type HardState struct {
	Replica            kv.ReplicaID
	Term, Vote, Commit uint64
}

func (h HardState) encode() []byte {
	return kv.AppendUint(kv.AppendUint(kv.AppendUint(kv.AppendUint(make([]byte, 0, 16), h.Replica), h.Term), h.Vote), h.Commit)
}

func decodeHardState(b []byte) (HardState, error) {
	d := kv.NewDecoder(b)
	h := HardState{Replica: kv.ReplicaID(d.Uint()), Term: d.Uint(), Vote: d.Uint(), Commit: d.Uint()}
	return h, d.Finish()
}

const entryHeaderBytes = 9

// rangeDeleteFrom is the number of entries from which one range deletion is
// cheaper than their point deletions. Below it, the cost that range deletions
// put on every later read of the memtable is the greater.
const rangeDeleteFrom = 4096

// logChanges is what a buffer has of one range's log.
type logChanges struct {
	// dropped has the first and last index of each run of older entries that is gone.
	dropped [][2]uint64
	// entries are the last of the log.
	entries []*raftpb.Entry
}

func (b *buffer) changeLog(c *logChange) {
	if c.key != "" {
		b.setRecord(c.key, record{value: c.value})
		return
	}
	log := b.logs[c.id]
	if log == nil {
		log = new(logChanges)
		b.logs[c.id], b.bytes = log, b.bytes+changeOverhead
	}
	if len(c.entries) > 0 {
		log.entries, b.bytes = append(log.entries, c.entries...), b.bytes+entriesBytes(c.entries)
		return
	}
	// Only what comes before the buffer's own entries can be in the engine.
	low, high, lastOlder := log.before(c.first), log.before(c.last+1), c.last
	if len(log.entries) > 0 {
		lastOlder = min(lastOlder, log.entries[0].GetIndex()-1)
	}
	if c.first <= lastOlder {
		log.dropped = append(log.dropped, [2]uint64{c.first, lastOlder})
	}
	b.bytes -= entriesBytes(log.entries[low:high])
	log.entries = slices.Delete(log.entries, low, high)
}

func entriesBytes(entries []*raftpb.Entry) (bytes int) {
	for _, entry := range entries {
		bytes += changeOverhead + len(entry.GetData())
	}
	return bytes
}

// before counts the entries that come before an index.
func (l *logChanges) before(index uint64) int {
	if len(l.entries) == 0 || index <= l.entries[0].GetIndex() {
		return 0
	}
	return int(min(index-l.entries[0].GetIndex(), uint64(len(l.entries))))
}

// expand adds the changes to records and cleared, as the engine is to have them.
func (l *logChanges) expand(id kv.RangeID, records map[string]record, cleared []bounds) []bounds {
	for _, run := range l.dropped {
		if run[1]-run[0] >= rangeDeleteFrom {
			cleared = append(cleared, bounds{logKey(id, run[0]), logKey(id, run[1]+1)})
			continue
		}
		for n := range run[1] - run[0] + 1 {
			records[string(logKey(id, run[0]+n))] = record{deleted: true}
		}
	}
	for _, entry := range l.entries {
		header := append(binary.BigEndian.AppendUint64(nil, entry.GetTerm()), byte(entry.GetType()))
		records[string(logKey(id, entry.GetIndex()))] = record{value: header, tail: entry.GetData()}
	}
	return cleared
}

// SetTruncated records the entry before the first in a new range's log.
func (b *Batch) SetTruncated(id kv.RangeID, p Position) {
	b.set(rangeKey(nil, truncatedSpace, id), p.encode())
}

// Truncated returns the entry before the first in a range's log.
func (v *View) Truncated(id kv.RangeID) Position {
	v.key = rangeKey(v.key[:0], truncatedSpace, id)
	p, err := decodePosition(v.lookup(v.key))
	v.store.check(err)
	return p
}

// HardStates yields the hard state of each range that has one.
func (v *View) HardStates() iter.Seq2[kv.RangeID, HardState] {
	return func(yield func(kv.RangeID, HardState) bool) {
		for key, value := range v.walk(wholeSpace(voteSpace), false) {
			h, err := decodeHardState(value)
			if v.store.check(err); !yield(rangeOf(key), h) {
				return
			}
		}
	}
}

// LogOutline yields the position and data size of each of a range's entries after an index.
func (v *View) LogOutline(id kv.RangeID, after uint64) iter.Seq2[Position, int] {
	return func(yield func(Position, int) bool) {
		for key, value := range v.walk(bounds{logKey(id, after+1), rangeKey(nil, logSpace, id+1)}, false) {
			p := Position{Index: binary.BigEndian.Uint64(key[rangePrefixBytes:]), Term: binary.BigEndian.Uint64(value)}
			if !yield(p, len(value)-entryHeaderBytes) {
				return
			}
		}
	}
}

// Entries returns the entries from first through last.
func (s *Store) Entries(id kv.RangeID, first, last uint64) []*raftpb.Entry {
	var buffered, entries []*raftpb.Entry
	s.mu.RLock()
	for _, b := range s.buffers() {
		if log := b.logs[id]; log != nil {
			buffered = slices.Concat(log.entries[log.before(first):log.before(last+1-uint64(len(buffered)))], buffered)
		}
	}
	s.mu.RUnlock()
	if end := last + 1 - uint64(len(buffered)); first < end {
		view := s.Stored()
		defer view.Close()
		for key, value := range view.walk(bounds{logKey(id, first), logKey(id, end)}, false) {
			entries = append(entries, &raftpb.Entry{
				Index: new(binary.BigEndian.Uint64(key[rangePrefixBytes:])),
				Term:  new(binary.BigEndian.Uint64(value)),
				Type:  raftpb.EntryType(value[8]).Enum(),
				Data:  bytes.Clone(value[entryHeaderBytes:]),
			})
		}
	}
	if entries = append(entries, buffered...); uint64(len(entries)) != last-first+1 {
		s.check(fmt.Errorf("range %d has %d of its log entries %d to %d", id, len(entries), first, last))
	}
	return entries
}
