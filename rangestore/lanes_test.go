package rangestore

import (
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"testing"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/rangekv/rangekv/kv"
)

// Each commit writes one revision to all the keys, so any view must show them alike.
func TestViewsAreWholeWhileLogsCommitsAndCheckpointsRunTogether(t *testing.T) {
	const commits = 300
	disk := NewMemoryDisk()
	s := open(t, "/data", disk)
	var applied atomic.Uint64
	var lanes sync.WaitGroup
	lanes.Go(func() {
		for index := range uint64(commits) {
			s.log(func(b *LogBatch) { b.AddEntries(2, []*raftpb.Entry{entry(index+1, 1, "data")}) })
		}
	})
	lanes.Go(func() {
		for revision := kv.Revision(1); revision <= commits; revision++ {
			s.commit(false, func(b *Batch) {
				for _, key := range awkwardKeys {
					b.write(key, Version{Revision: revision, Value: make([]byte, 100)})
				}
			})
			applied.Store(uint64(revision))
		}
	})
	lanes.Go(func() {
		for applied.Load() < commits {
			s.Checkpoint()
		}
	})
	for reverse := false; applied.Load() < commits && !t.Failed(); reverse = !reverse {
		floor, view := kv.Revision(applied.Load()), s.Rows()
		for _, at := range []kv.Revision{0, floor / 2} {
			seen := map[kv.Revision]int{}
			for _, version := range view.Scan(allKeys, at, reverse) {
				seen[version.Revision]++
			}
			for revision, keys := range seen {
				if keys != len(awkwardKeys) || at == 0 && revision < floor || at != 0 && revision != at {
					t.Errorf("after commit %d, a scan at %d saw keys at %v", floor, at, seen)
				}
			}
		}
		view.Close()
	}
	lanes.Wait()
	if got := open(t, "/data", disk.AfterPowerLoss()).Entries(2, 1, commits); len(got) != commits {
		t.Errorf("%d entries survived", len(got))
	}
}

func TestPowerLossAtAnyStepOfARemovalLeavesAllOrNothing(t *testing.T) {
	disk := NewMemoryDisk()
	s := open(t, "/data", disk)
	s.log(func(b *LogBatch) {
		b.SetHardState(2, HardState{Replica: 1, Term: 6})
		b.AddEntries(2, []*raftpb.Entry{entry(11, 6, "data")})
	})
	s.commit(true, func(b *Batch) { b.SetState(2, []byte("state")) })
	s.commit(false, func(b *Batch) { b.write("key", Version{Revision: 1}) })
	s.Checkpoint()
	var images []*MemoryDisk
	disk.Committed = func() { images = append(images, disk.AfterPowerLoss()) }
	s.commit(true, func(b *Batch) {
		b.ClearSpan(allKeys)
		b.ClearRecords(2)
		b.DeleteHardState(2)
		b.SetTombstone(2, 1)
	})
	seen := map[string]bool{}
	for _, image := range images {
		v := open(t, "/data", image).Pin()
		seen[fmt.Sprint(v.Get(stored("key"), 0).Live(), v.State(2) != nil, len(maps.Collect(v.LogOutline(2, 0))),
			len(maps.Collect(v.HardStates())), len(maps.Collect(v.Tombstones())))] = true
	}
	if want := map[string]bool{"true true 1 1 0": true, "false false 0 0 1": true}; !maps.Equal(seen, want) {
		t.Errorf("the key, state, log, vote and tombstone were found as %v", seen)
	}
}
