package eval

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rangestore"
)

// Phase says what a range knows of a transaction that crosses ranges.
type Phase uint8

// The phases. They are stored, so values never change.
const (
	// Prepared means that it holds locks here. Its steps are those locks, with the values to write.
	Prepared Phase = iota
	// Committed is kept at its home until every lock is known to be settled.
	Committed
	// Aborted is kept at its home for kv.CommitWithin.
	Aborted
)

// Pending is a range's record of a transaction that crosses ranges.
type Pending struct {
	kv.Txn
	Phase Phase
	// Revision is that of the entry that made the record.
	Revision kv.Revision
	// Arrived is the cluster time of that entry, if it took locks.
	Arrived kv.Revision
}

func (p *Pending) writes() bool {
	return slices.ContainsFunc(p.Steps, func(s kv.Step) bool { return s.Writes() })
}

// PendingAges has the revisions of a range's oldest lock, its oldest that is to
// write, its oldest decision, and its oldest to commit. Each is zero if there is none.
type PendingAges struct{ Lock, Write, Decision, Commit kv.Revision }

// pendingName is a record's name in the store. After a merge, a range can have both of a transaction's.
func pendingName(id kv.TxnID, decision bool) string {
	return string(kv.AppendBool(kv.AppendUint(kv.AppendUint(nil, id.Client), id.Seq), decision))
}

func (p *Pending) name() string { return pendingName(p.ID, p.Phase != Prepared) }

// encode leaves room for the header, which ends with the transaction's length, so that the values are copied once.
func (p *Pending) encode() []byte {
	const room = 4 * binary.MaxVarintLen64
	b := p.Append(make([]byte, room))
	header := kv.AppendCount(kv.AppendUint(kv.AppendUint(kv.AppendUint(make([]byte, 0, room), p.Phase), p.Revision), p.Arrived), len(b)-room)
	b = b[room-len(header):]
	copy(b, header)
	return b
}

func decodePending(stored []byte) (*Pending, error) {
	d := kv.NewDecoder(stored)
	p := &Pending{Phase: Phase(d.Uint()), Revision: kv.Revision(d.Uint()), Arrived: kv.Revision(d.Uint())}
	txn, err := kv.DecodeTxn(d.Bytes())
	if p.Txn = *txn; err != nil {
		return nil, err
	}
	return p, d.Finish()
}

// LoadPending returns the records that a range has in a view.
func LoadPending(view *rangestore.View, id kv.RangeID) (all []*Pending) {
	for stored := range view.Pending(id) {
		p, err := decodePending(bytes.Clone(stored))
		if err != nil {
			panic(fmt.Sprintf("a transaction's record in range %d: %v", id, err))
		}
		all = append(all, p)
	}
	return all
}

// within returns the part of the record that a range with a span keeps, or nil.
func (p Pending) within(span kv.Span) *Pending {
	steps := p.Steps
	p.Steps = nil
	for _, step := range steps {
		if step.Touches(span) {
			p.Steps = append(p.Steps, step.Within(span))
		}
	}
	if p.Steps == nil && (p.Phase == Prepared || !span.Contains(p.Home)) {
		return nil
	}
	return &p
}

// pendingTable has a range's records, and their locks.
type pendingTable struct {
	id      kv.RangeID
	records map[string]*Pending
	lockTable
	// changed is set if the ages are out of date.
	changed bool
}

func newPendingTable(id kv.RangeID, records []*Pending) *pendingTable {
	t := &pendingTable{id: id, records: map[string]*Pending{}}
	for _, p := range records {
		t.index(p)
	}
	return t
}

func (t *pendingTable) index(p *Pending) {
	t.records[p.name()], t.changed = p, true
	t.hold(p)
}

// add stores a record. Locks join any that the transaction has here already.
func (t *pendingTable) add(batch *rangestore.Batch, p *Pending) {
	old := t.records[p.name()]
	if old != nil {
		t.remove(batch, old)
		p.Steps, p.Revision = slices.Concat(old.Steps, p.Steps), min(old.Revision, p.Revision)
	}
	t.index(p)
	batch.SetPending(t.id, p.name(), p.encode(), true)
}

func (t *pendingTable) remove(batch *rangestore.Batch, p *Pending) {
	t.release(p)
	t.changed = true
	delete(t.records, p.name())
	batch.DeletePending(t.id, p.name())
}

func (t *pendingTable) all() iter.Seq[*Pending] {
	return func(yield func(*Pending) bool) {
		for _, name := range slices.Sorted(maps.Keys(t.records)) {
			if !yield(t.records[name]) {
				return
			}
		}
	}
}

func (t *pendingTable) ages() (ages PendingAges) {
	for _, p := range t.records {
		switch {
		case p.Phase == Committed:
			ages.Commit = oldest(ages.Commit, p.Revision)
			fallthrough
		case p.Phase == Aborted:
			ages.Decision = oldest(ages.Decision, p.Revision)
		case p.writes():
			ages.Write = oldest(ages.Write, p.Revision)
			fallthrough
		default:
			ages.Lock = oldest(ages.Lock, p.Revision)
		}
	}
	t.changed = false
	return ages
}

// divide leaves the table what lies in one span, and stores what lies in another as a new range's.
func (t *pendingTable) divide(batch *rangestore.Batch, left, right *kv.Descriptor) *pendingTable {
	child := newPendingTable(right.ID, nil)
	for p := range t.all() {
		t.remove(batch, p)
		if part := p.within(left.Span); part != nil {
			t.add(batch, part)
		}
		if part := p.within(right.Span); part != nil {
			child.add(batch, part)
		}
	}
	return child
}

// pendingTable loads as retryTable does.
func (m *Machine) pendingTable(batch *rangestore.Batch) *pendingTable {
	if m.pending == nil {
		var records []*Pending
		if id := m.state.Descriptor.ID; m.state.Pending != (PendingAges{}) {
			view := batch.Store().Stored()
			defer view.Close()
			records = LoadPending(view, id)
		}
		m.pending = newPendingTable(m.state.Descriptor.ID, records)
	}
	return m.pending
}
