package rangestore

import (
	"math"
	"testing"

	"github.com/rangekv/rangekv/kv"
)

func FuzzSnapshotChunk(f *testing.F) {
	const id kv.RangeID = 2
	pair := func(b, key []byte) []byte { return kv.AppendBytes(kv.AppendBytes(b, key), "a version") }
	row, state := append([]byte{rowSpace}, kv.DefaultKeyspace.Key("key")...), rangeKey(nil, stateSpace, id)
	f.Add(pair(pair(nil, row), state))
	f.Add(pair(pair(nil, row), row))
	f.Add(pair(nil, historyKey(nil, historyShelf(5, 1), kv.DefaultKeyspace.Key("\x00"), 9)))
	f.Add(kv.AppendBytes(kv.AppendBytes(nil, row), "short"))
	f.Add(pair(nil, retryKey(nil, id, 1, 9)))
	f.Add(pair(nil, logKey(id, 1)))
	f.Add(pair(nil, []byte{nodeSpace}))
	f.Add(kv.AppendCount(nil, math.MaxInt32))
	f.Fuzz(func(t *testing.T, chunk []byte) {
		s := open(t, "/data", NewMemoryDisk())
		staging := s.Stage(id, allKeys)
		if staging.Add(chunk) != nil || staging.Seal() != nil {
			staging.Discard()
			return
		}
		staging.Ingest()
		view := s.Pin()
		for d := kv.NewDecoder(chunk); d.More(); {
			key, value := d.Bytes(), d.Bytes()
			if got := view.lookup(key); string(got) != string(value) || key[0] == nodeSpace || key[0] == logSpace || key[0] == voteSpace {
				t.Errorf("%q was accepted with %q, and holds %q", key, value, got)
			}
		}
		for key, version := range view.Scan(allKeys, 1, false) {
			if version.Revision > 1 {
				t.Errorf("%q is at %d in a read at 1", key, version.Revision)
			}
		}
	})
}

func FuzzPositionAndHardState(f *testing.F) {
	f.Add(Position{Index: 300, Term: 6}.encode())
	f.Add(HardState{Replica: 1, Term: 6, Vote: 2, Commit: 300}.encode())
	f.Add([]byte{0x80})
	f.Fuzz(func(t *testing.T, stored []byte) {
		if p, err := decodePosition(stored); err == nil {
			if again, err := decodePosition(p.encode()); again != p || err != nil {
				t.Errorf("%v came back as %v, with the error %v", p, again, err)
			}
		}
		if h, err := decodeHardState(stored); err == nil {
			if again, err := decodeHardState(h.encode()); again != h || err != nil {
				t.Errorf("%v came back as %v, with the error %v", h, again, err)
			}
		}
	})
}
