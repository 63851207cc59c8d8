package eval

import (
	"bytes"
	"fmt"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rangestore"
)

// A placed split's catch-up log has a record for each entry that writes to the
// child's span. A record is its entry's index, the index of the record before
// it, a flag, and the versions written. The last, with the flag set, is the
// publish, and has the child's state, transactions and retry records instead.

func appendEffect(b []byte, key string, version rangestore.Version) []byte {
	return kv.AppendBytes(kv.AppendBytes(b, key), version.Append(nil))
}

func appendBirth(b []byte, child *State, retries *retryTable, pending *pendingTable) []byte {
	b = kv.AppendCount(kv.AppendBytes(b, child.Append(nil)), len(pending.records))
	for p := range pending.all() {
		b = kv.AppendBytes(b, p.encode())
	}
	for retry, record := range retries.all() {
		b = kv.AppendBytes(kv.AppendUint(kv.AppendUint(b, retry.Client), retry.Revision), record)
	}
	return b
}

func (m *Machine) logCaught(batch *rangestore.Batch, index uint64, birth bool) {
	c := &m.state.Change
	record := append(kv.AppendBool(kv.AppendUint(kv.AppendUint(nil, index), c.LastCaught), birth), m.caught...)
	batch.SetCatchUp(m.state.Descriptor.ID, index, record)
	c.LastCaught, c.CaughtBytes, m.caught = index, c.CaughtBytes+int64(len(record)), nil
}

// CatchUpRecords returns the records of a range's catch-up log after an index,
// until they have maxBytes.
func CatchUpRecords(view *rangestore.View, id kv.RangeID, after uint64, maxBytes int) (records [][]byte) {
	for record := range view.CatchUp(id, after) {
		records = append(records, bytes.Clone(record))
		if maxBytes -= len(record); maxBytes <= 0 {
			break
		}
	}
	return records
}

// Shadow is a split's child on a node that does not hold the parent, from its
// snapshot until the publish. It is no replica: it serves nothing, and has no log.
type Shadow struct {
	Child kv.RangeID
	Span  kv.Span
	// Frontier is the index of the last record that its keys reflect.
	Frontier uint64
}

// ShadowOf returns the shadow that a snapshot of a parent's planned child makes.
func ShadowOf(parent *State) Shadow {
	c := &parent.Change
	return Shadow{Child: c.ID, Span: kv.Span{Start: c.Key, End: parent.Descriptor.Span.End}, Frontier: c.LastCaught}
}

// Append encodes the shadow.
func (s Shadow) Append(b []byte) []byte {
	return kv.AppendUint(kv.AppendBytes(kv.AppendBytes(kv.AppendUint(b, s.Child), s.Span.Start), s.Span.End), s.Frontier)
}

// LoadShadows returns the shadows in a view.
func LoadShadows(view *rangestore.View) (shadows []Shadow) {
	for stored := range view.Shadows() {
		d := kv.NewDecoder(stored)
		shadows = append(shadows, Shadow{
			Child: kv.RangeID(d.Uint()), Span: kv.Span{Start: d.OwnedText(), End: d.OwnedText()}, Frontier: d.Uint(),
		})
		if err := d.Finish(); err != nil {
			panic(fmt.Sprintf("stored shadow %x: %v", stored, err))
		}
	}
	return shadows
}

// Replay adds records to a batch, along with the new frontier. It passes over
// any that does not follow the frontier, so repeats and gaps do no harm. If it
// reaches the publish, it returns the child, and the shadow is no more.
func (s *Shadow) Replay(batch *rangestore.Batch, records [][]byte) *State {
	for _, record := range records {
		d := kv.NewDecoder(record)
		index, previous, birth := d.Uint(), d.Uint(), d.Bool()
		switch {
		case previous != s.Frontier || index <= previous:
		case birth:
			if child, ok := s.replayBirth(batch, &d); ok {
				return &child
			}
		case s.replayEffects(batch, &d):
			s.Frontier = index
		}
	}
	batch.SetShadow(s.Child, s.Append(nil))
	return nil
}

func (s *Shadow) replayEffects(batch *rangestore.Batch, d *kv.Decoder) bool {
	var keys []string
	var versions []rangestore.Version
	for d.More() {
		key := d.Text()
		version, ok := rangestore.DecodeVersion(d.Bytes())
		if keys, versions = append(keys, key), append(versions, version); !ok || !s.Span.Contains(key) {
			d.Fail()
		}
	}
	if d.Finish() != nil {
		return false
	}
	for i, key := range keys {
		old := batch.Get(key)
		if old.Revision == versions[i].Revision {
			versions[i].Value = old.Value // only its lock changes, and the store counts no bytes for that
		}
		batch.Replace(key, old, versions[i])
	}
	return true
}

func (s *Shadow) replayBirth(batch *rangestore.Batch, d *kv.Decoder) (State, bool) {
	child, err := DecodeState(d.Bytes())
	var pending []*Pending
	for n := d.Count(); n > 0 && !d.Failed(); n-- {
		p, err := decodePending(d.Bytes())
		if pending = append(pending, p); err != nil {
			d.Fail()
		}
	}
	retries := map[rangestore.RetryID][]byte{}
	for d.More() {
		retry := rangestore.RetryID{Client: kv.ClientID(d.Uint()), Revision: kv.Revision(d.Uint())}
		if retries[retry] = d.Bytes(); newRetryTable(s.Child).load(retry, retries[retry]) != nil {
			d.Fail()
		}
	}
	if err != nil || d.Finish() != nil || child.Descriptor.ID != s.Child || child.Descriptor.Span != s.Span {
		return child, false
	}
	for retry, record := range retries {
		batch.SetRetry(s.Child, retry, record, false)
	}
	for _, p := range pending {
		batch.SetPending(s.Child, p.name(), p.encode(), false)
	}
	batch.DeleteShadow(s.Child)
	return Create(batch, child), true
}
