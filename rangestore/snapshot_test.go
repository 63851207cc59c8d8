package rangestore

import (
	"maps"
	"math"
	"testing"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/rangekv/rangekv/kv"
)

func TestASnapshotReplacesItsReplicaWholeAndNothingElse(t *testing.T) {
	const id kv.RangeID = 2
	span, at := kv.DefaultKeyspace.Span("b", "y"), Position{Index: 50, Term: 6}
	dump := func(s *Store) string {
		chunk, _ := s.Pin().Dump(id, span).Next(math.MaxInt)
		return string(chunk)
	}
	fill := func(s *Store, mark string, first kv.Revision, keys ...string) {
		s.commit(true, func(b *Batch) {
			for i, key := range keys {
				b.write(key, Version{Revision: first, Value: []byte(mark)})
				b.write(key, Version{Revision: first + Bucket(1).Start(), Value: []byte(mark), Deleted: i%2 == 1})
			}
			b.SetState(id, []byte(mark))
			b.SetRetry(id, RetryID{Client: 1, Revision: first}, []byte(mark), true)
		})
		s.log(func(b *LogBatch) { b.AddEntries(id, []*raftpb.Entry{{Index: new(uint64(11)), Term: new(uint64(5))}}) })
	}
	disk := NewMemoryDisk()
	source, target := open(t, "/data", NewMemoryDisk()), open(t, "/data", disk)
	fill(source, "new", Bucket(9).Start(), "b", "c", "d", "y")
	fill(target, "old", Bucket(5).Start(), "a", "b", "x", "w", "y")
	old := dump(target)
	neighbours := func(s *Store) string {
		return scanned(s.Pin(), kv.DefaultKeyspace.Span("", "b"), Bucket(5).Start(), false) +
			scanned(s.Pin(), kv.DefaultKeyspace.Span("y", ""), Bucket(5).Start(), false)
	}

	staging, chunks := target.Stage(id, span), source.Pin().Dump(id, span)
	staging.SetTruncated(id, at)
	for last := false; !last; {
		var chunk []byte
		chunk, last = chunks.Next(1)
		must(t, staging.Add(chunk))
	}
	must(t, staging.Seal())
	before := open(t, "/data", disk.AfterPowerLoss())
	if dump(target) != old || dump(before) != old {
		t.Error("a snapshot that is only staged has changed the replica")
	}

	staging.Ingest()
	after := open(t, "/data", disk.AfterPowerLoss())
	if got, want := dump(after), dump(source); got != want {
		t.Errorf("the replica is %q, want %q", got, want)
	}
	if got, want := neighbours(after), neighbours(before); got != want {
		t.Errorf("its neighbours are %s, want %s", got, want)
	}
	view := after.Pin()
	if log := maps.Collect(view.LogOutline(id, 0)); len(log) > 0 || view.Truncated(id) != at {
		t.Errorf("the log is %v after %v, want nothing after %v", log, view.Truncated(id), at)
	}
}

func TestASnapshotNeverOutlivesAnEarlierWrite(t *testing.T) {
	disk := NewMemoryDisk()
	s := open(t, "/data", disk)
	staging := s.Stage(2, allKeys)
	staging.SetTruncated(2, Position{})
	must(t, staging.Seal())
	s.commit(false, func(b *Batch) { b.SetNodeRecord("earlier", []byte("unsynced")) })
	staging.Ingest()
	if open(t, "/data", disk.AfterPowerLoss()).Pin().NodeRecord("earlier") == nil {
		t.Error("the write was lost")
	}
}

func TestASnapshotCannotCarryANodesOwnRecords(t *testing.T) {
	staging := open(t, "/data", NewMemoryDisk()).Stage(2, allKeys)
	defer staging.Discard()
	for _, key := range []string{"", string(nodeSpace), string(voteSpace), string(logSpace)} {
		if staging.Add(kv.AppendBytes(kv.AppendBytes(nil, key), "value")) == nil {
			t.Errorf("the key %q was accepted", key)
		}
	}
}
