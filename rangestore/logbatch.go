package rangestore

import (
	"bytes"
	"sync/atomic"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/rangekv/rangekv/kv"
)

// The first byte of each change in a journal's record says what follows.
const (
	recordChanged  = 1 + iota // engine key, value
	entriesDropped            // range, first index, last index
	entriesAdded              // range, first index, count, and each one's term, type and data
)

// LogBatch gathers changes to any ranges' Raft logs and hard states. It is for
// one goroutine at a time, and may be used again after Commit. It keeps the
// entries that it is given.
type LogBatch struct {
	store   *Store
	changes []logChange
	// record is what the journal is to get.
	record  []byte
	commits atomic.Uint64
}

// logChange is one of a record, a drop of the entries from first through last, and an append.
type logChange struct {
	id          kv.RangeID
	key         string
	value       []byte
	first, last uint64
	entries     []*raftpb.Entry
}

// NewLogBatch returns an empty batch.
func (s *Store) NewLogBatch() *LogBatch { return &LogBatch{store: s} }

// Large reports whether the batch should be committed at the next chance.
func (b *LogBatch) Large() bool { return len(b.record) >= b.store.bufferBytes/8 }

// Progress is that of a Batch.
func (b *LogBatch) Progress() uint64 { return b.commits.Load() + b.store.progress.Load() }

// SetHardState stores a replica's hard state.
func (b *LogBatch) SetHardState(id kv.RangeID, h HardState) {
	b.setRecord(rangeKey(make([]byte, 0, rangePrefixBytes), voteSpace, id), h.encode())
}

// SetNodeRecord stores a record that is the node's own.
func (b *LogBatch) SetNodeRecord(name string, stored []byte) { b.setRecord(nodeKey(name), stored) }

func (b *LogBatch) setRecord(key, value []byte) {
	b.record = kv.AppendBytes(kv.AppendBytes(append(b.record, recordChanged), key), value)
	b.changes = append(b.changes, logChange{key: string(key), value: value})
}

// DropEntries removes the end of a log, from first through last.
func (b *LogBatch) DropEntries(id kv.RangeID, first, last uint64) {
	b.record = kv.AppendUint(kv.AppendUint(kv.AppendUint(append(b.record, entriesDropped), id), first), last)
	b.changes = append(b.changes, logChange{id: id, first: first, last: last})
}

// AddEntries adds to the end of a log.
func (b *LogBatch) AddEntries(id kv.RangeID, entries []*raftpb.Entry) {
	b.record = kv.AppendCount(kv.AppendUint(kv.AppendUint(append(b.record, entriesAdded), id), entries[0].GetIndex()), len(entries))
	for _, entry := range entries {
		b.record = kv.AppendBytes(kv.AppendUint(kv.AppendUint(b.record, entry.GetTerm()), uint64(entry.GetType())), entry.GetData())
	}
	b.changes = append(b.changes, logChange{id: id, entries: entries})
}

// Truncate removes the start of a log, from first through an entry that has
// been applied. It is not journaled, so it lasts only if the applying does.
func (b *LogBatch) Truncate(id kv.RangeID, first uint64, through Position) {
	b.changes = append(b.changes, logChange{id: id, first: first, last: through.Index},
		logChange{key: string(rangeKey(nil, truncatedSpace, id)), value: through.encode()})
}

// Commit makes the changes visible, and all but truncations durable. With probe
// it syncs even if there is nothing to.
func (b *LogBatch) Commit(probe bool) {
	s, journaled := b.store, 0
	s.journal.mu.Lock()
	if probe || len(b.record) > 0 {
		journaled = wholePages(recordHeaderBytes + len(b.record))
		s.check(s.journal.write(b.record, s.bufferBytes/32))
		if b.record = b.record[:0]; cap(b.record) > s.bufferBytes/2 {
			b.record = nil
		}
	}
	s.mu.Lock()
	s.active.journaled += journaled
	for i := range b.changes {
		s.active.changeLog(&b.changes[i])
	}
	s.mu.Unlock()
	s.journal.mu.Unlock()
	b.changes = emptied(b.changes)
	b.commits.Add(1)
	s.afterCommit(false)
}

// replay makes the changes of a journal's record.
func (b *buffer) replay(body []byte) error {
	d := kv.NewDecoder(body)
	for d.More() {
		var c logChange
		switch d.Uint() {
		case recordChanged:
			if c.key, c.value = d.OwnedText(), bytes.Clone(d.Bytes()); c.key == "" {
				d.Fail()
			}
		case entriesDropped:
			if c.id, c.first, c.last = kv.RangeID(d.Uint()), d.Uint(), d.Uint(); c.first > c.last {
				d.Fail()
			}
		case entriesAdded:
			c.id, c.first = kv.RangeID(d.Uint()), d.Uint()
			for n := d.Count(); n > 0 && !d.Failed(); n-- {
				c.entries = append(c.entries, &raftpb.Entry{
					Index: new(c.first + uint64(len(c.entries))), Term: new(d.Uint()), Type: raftpb.EntryType(d.Uint()).Enum(), Data: d.Bytes(),
				})
			}
			if len(c.entries) == 0 {
				d.Fail()
			}
		default:
			d.Fail()
		}
		if !d.Failed() {
			b.changeLog(&c)
		}
	}
	return d.Finish()
}
