package rangestore

import (
	"bytes"
	"encoding/binary"
	"iter"

	"github.com/cockroachdb/pebble/v2"

	"github.com/rangekv/rangekv/kv"
)

// View is the store at one instant, for one goroutine at a time. What it
// returns or yields is valid until its next use.
type View struct {
	store *Store
	main  *pebble.Iterator
	// bounded is set while main has the bounds of a walk.
	bounded bool
	// side looks things up while main is in the middle of a walk.
	side *pebble.Iterator
	// overlays have the rows that are newer than the engine's, up to a commit.
	overlays []overlay
	commit   uint64
	// checkpoints counts some that the engine had finished.
	checkpoints     uint64
	key, high, past []byte
	pinned          bool
	// state is that of the range stateOf, which every read of the past asks for.
	state   []byte
	stateOf kv.RangeID
}

// Checkpointed makes a checkpoint and pins it. That is too slow for users' reads.
func (s *Store) Checkpointed() *View {
	s.Checkpoint()
	return s.Stored()
}

// Stored pins the store as of its last checkpoint.
func (s *Store) Stored() *View {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.engineView()
}

// Rows pins the present state for Get and Scan. State gives that or a later
// one, and all else in the view is as of the last checkpoint.
func (s *Store) Rows() *View {
	s.mu.RLock()
	defer s.mu.RUnlock()
	v := s.engineView()
	for _, b := range s.buffers() {
		v.overlays = append(v.overlays, overlay{buffer: b, added: b.added})
	}
	return v
}

func (s *Store) engineView() *View {
	main, err := s.db.NewIter(&pebble.IterOptions{UseL6Filters: true})
	s.check(err)
	return &View{store: s, main: main, commit: s.commits, checkpoints: s.checkpoints}
}

// Pin is Checkpointed, for a view that passes from one job to another. If the node
// stops between the two, closing the store closes the view.
func (s *Store) Pin() *View {
	v := s.Checkpointed()
	v.pinned = true
	s.pinned.Store(v, nil)
	return v
}

// Twin returns another view of the same instant, for lookups in the middle of a scan.
func (v *View) Twin() *View {
	main, err := v.main.Clone(pebble.CloneOptions{})
	v.store.check(err)
	twin := &View{store: v.store, main: main, bounded: v.bounded, commit: v.commit, checkpoints: v.checkpoints}
	for i := range v.overlays {
		twin.overlays = append(twin.overlays, overlay{buffer: v.overlays[i].buffer, added: v.overlays[i].added})
	}
	return twin
}

// Close releases the view.
func (v *View) Close() {
	if v.pinned {
		v.store.pinned.Delete(v)
	}
	v.store.check(v.main.Close())
	if v.side != nil {
		v.store.check(v.side.Close())
	}
}

// lookup returns the value of an engine key, or nil.
func (v *View) lookup(key []byte) []byte {
	if v.bounded {
		v.main.SetBounds(nil, nil)
		v.bounded = false
	}
	if !v.main.SeekPrefixGE(key) {
		v.store.check(v.main.Error())
		return nil
	}
	return v.value(v.main)
}

func (v *View) value(it *pebble.Iterator) []byte {
	value, err := it.ValueAndErr()
	v.store.check(err)
	return value
}

// walk yields the engine's keys and values within bounds.
func (v *View) walk(b bounds, reverse bool) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		it := v.main
		it.SetBounds(b.low, b.high)
		v.bounded = true
		if reverse {
			for ok := it.Last(); ok && yield(it.Key(), v.value(it)); {
				ok = it.Prev()
			}
		} else {
			for ok := it.First(); ok && yield(it.Key(), v.value(it)); {
				ok = it.Next()
			}
		}
		v.store.check(it.Error())
	}
}

// first positions the side iterator at the first key within bounds, or returns nil.
func (v *View) first(b bounds) *pebble.Iterator {
	if v.side == nil {
		var err error
		v.side, err = v.main.Clone(pebble.CloneOptions{})
		v.store.check(err)
	}
	v.side.SetBounds(b.low, b.high)
	if !v.side.First() {
		v.store.check(v.side.Error())
		return nil
	}
	return v.side
}

// Get returns a key's version as of a revision, or the newest if at is zero.
func (v *View) Get(key string, at kv.Revision) Version {
	if version, ok := v.buffered(key, at); ok {
		return v.rewind(key, version, at)
	}
	return v.stored(key, at)
}

// Before is Get, given a version from after the revision, and from before the
// view was made. That saves finding the key in the engine.
func (v *View) Before(key string, later Version, at kv.Revision) Version {
	if version, ok := v.buffered(key, at); ok {
		later = version
	}
	return v.rewind(key, later, at)
}

func (v *View) stored(key string, at kv.Revision) Version {
	v.key = rowKey(v.key[:0], key)
	row := v.lookup(v.key)
	if row == nil {
		return Version{}
	}
	return v.rewind(key, decodeVersion(row), at)
}

// Scan yields the stored keys of a span, with their versions as Get gives them.
// That includes some that are not live, so that a caller can bound its work.
func (v *View) Scan(span kv.Span, at kv.Revision, reverse bool) iter.Seq2[[]byte, Version] {
	return func(yield func([]byte, Version) bool) {
		v.beginBuffered(span)
		next, buffered := v.nextBuffered(at, reverse)
		yieldNext := func() bool {
			version := v.rewind(next, buffered, at)
			v.high = append(v.high[:0], next...)
			more := yield(v.high, version)
			next, buffered = v.nextBuffered(at, reverse)
			return more
		}
		for key, row := range v.walk(rowBounds(span), reverse) {
			key, replaced := key[1:], false
			for !replaced && next != "" {
				if replaced = next == string(key); !replaced && next < string(key) == reverse {
					break
				}
				if !yieldNext() {
					return
				}
			}
			if replaced {
				continue
			}
			version := decodeVersion(row)
			if at != 0 && version.Revision > at {
				version = v.rewind(string(key), version, at)
			}
			if !yield(key, version) {
				return
			}
		}
		for more := true; more && next != ""; {
			more = yieldNext()
		}
	}
}

// Newest is Scan, of a region's newest versions.
func (v *View) Newest(region kv.Region) iter.Seq2[[]byte, Version] {
	return func(yield func([]byte, Version) bool) {
		for part := range region.Parts() {
			for key, version := range v.Scan(part, 0, false) {
				if !yield(key, version) {
					return
				}
			}
		}
	}
}

// State returns a range's replicated state, or nil.
func (v *View) State(id kv.RangeID) []byte {
	if v.stateOf != id {
		v.state, v.stateOf = bytes.Clone(v.findState(id)), id
	}
	return v.state
}

func (v *View) findState(id kv.RangeID) []byte {
	v.key = rangeKey(v.key[:0], stateSpace, id)
	if state := v.bufferedRecord(v.key); state != nil {
		return state
	}
	return v.lookup(v.key)
}

// States yields the replicated state of each range.
func (v *View) States() iter.Seq[[]byte] { return v.values(wholeSpace(stateSpace)) }

func (v *View) values(part bounds) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for _, value := range v.walk(part, false) {
			if !yield(value) {
				return
			}
		}
	}
}

// RetryID names a retry record within a range.
type RetryID struct {
	Client   kv.ClientID
	Revision kv.Revision
}

// Retries yields a range's retry records, each client's oldest first.
func (v *View) Retries(id kv.RangeID) iter.Seq2[RetryID, []byte] {
	return func(yield func(RetryID, []byte) bool) {
		for key, record := range v.walk(rangeBounds(retrySpace, id), false) {
			client, revision := binary.BigEndian.Uint64(key[rangePrefixBytes:]), binary.BigEndian.Uint64(key[rangePrefixBytes+8:])
			if !yield(RetryID{Client: kv.ClientID(client), Revision: kv.Revision(revision)}, record) {
				return
			}
		}
	}
}

// Pending yields a range's records of transactions.
func (v *View) Pending(id kv.RangeID) iter.Seq[[]byte] {
	return v.values(rangeBounds(pendingSpace, id))
}

// NodeRecord returns a record that is the node's own, or nil. The caller may keep it.
func (v *View) NodeRecord(name string) []byte {
	return bytes.Clone(v.lookup(nodeKey(name)))
}
