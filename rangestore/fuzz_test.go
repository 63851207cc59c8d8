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
	f.Add(pair(nil, retryKey(nil, id, 1, 9)))
	f.Add(pair(nil, logKey(nil, id, 1)))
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
	})
}
