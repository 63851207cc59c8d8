package rangestore

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/rangekv/rangekv/kv"
)

func entry(index, term uint64, data string) *raftpb.Entry {
	return &raftpb.Entry{Index: &index, Term: &term, Data: []byte(data)}
}

func texts(entries []*raftpb.Entry) (texts []string) {
	for _, e := range entries {
		texts = append(texts, fmt.Sprint(e.GetIndex(), "/", e.GetTerm(), "/", len(e.GetData())))
	}
	return texts
}

// logModel is every entry that a log has had and that was not replaced.
type logModel struct {
	entries   []*raftpb.Entry
	truncated uint64
}

func (m *logModel) change(r *rand.Rand, b *LogBatch, term uint64) {
	last := uint64(len(m.entries))
	if m.truncated < last && r.IntN(3) == 0 {
		cut := m.truncated + r.Uint64N(last-m.truncated)
		if r.IntN(2) == 0 {
			b.Truncate(2, m.truncated+1, Position{Index: cut + 1})
			m.truncated = cut + 1
			return
		}
		b.DropEntries(2, cut+1, last)
		m.entries = m.entries[:cut]
	}
	var added []*raftpb.Entry
	for i := range 1 + r.Uint64N(3) {
		added = append(added, entry(uint64(len(m.entries))+1+i, term, strings.Repeat("e", r.IntN(3*pageBytes))))
	}
	b.AddEntries(2, added)
	b.SetHardState(2, HardState{Replica: 1, Term: term})
	m.entries = append(m.entries, added...)
}

func (m *logModel) check(t *testing.T, s *Store) {
	t.Helper()
	if got, want := texts(s.Entries(2, m.truncated+1, uint64(len(m.entries)))), texts(m.entries[m.truncated:]); !slices.Equal(got, want) {
		t.Fatalf("the log is %v, want %v", got, want)
	}
}

func TestALogSurvivesPowerLossAtAnyPointOfACheckpoint(t *testing.T) {
	for seed := range uint64(8) {
		r, disk := rand.New(rand.NewPCG(seed, 0)), NewMemoryDisk()
		s, m := open(t, "/data", disk), new(logModel)
		s.commit(true, func(b *Batch) { b.SetTruncated(2, Position{}) })
		var frozen *buffer
		for term := uint64(1); term < 80; term++ {
			s.log(func(b *LogBatch) { m.change(r, b, term) })
			switch m.check(t, s); {
			case r.IntN(8) == 0:
				disk, frozen = disk.AfterPowerLoss(), nil
				s = open(t, "/data", disk)
				// A truncation may be forgotten, but then its entries are back.
				view := s.Pin()
				m.truncated = view.Truncated(2).Index
				if stored := maps.Collect(view.LogOutline(2, 0)); len(stored) != len(m.entries[m.truncated:]) {
					t.Fatalf("seed %d: after %d the store has %v, want %v", seed, m.truncated, stored, texts(m.entries[m.truncated:]))
				}
				m.check(t, s)
			case frozen != nil && (r.IntN(2) == 0 || s.Buffered() > 1):
				s.store(frozen)
				frozen = nil
			case frozen == nil && r.IntN(3) == 0:
				frozen = s.freeze()
			}
		}
	}
}

// journalOfThree leaves a directory whose journal has votes in terms 1 to 3, and returns that file.
func journalOfThree(t *testing.T) (dir, path string) {
	t.Helper()
	dir = t.TempDir()
	s, err := Open(dir, testOptions(nil))
	must(t, err)
	for term := range uint64(3) {
		s.log(func(b *LogBatch) { b.SetHardState(2, HardState{Term: term + 1}) })
	}
	must(t, s.Close())
	return dir, filepath.Join(dir, fmt.Sprintf(journalFile, s.journal.generation%2))
}

func flip(t *testing.T, path string, at int) {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	content[at] ^= 1
	must(t, os.WriteFile(path, content, 0o600))
}

func TestATornLastRecordIsDroppedAndEarlierDamageIsRefused(t *testing.T) {
	for _, within := range []int{0, 8, 23, recordHeaderBytes + 2} {
		dir, path := journalOfThree(t)
		flip(t, path, 2*pageBytes+within)
		if hard := maps.Collect(open(t, dir, nil).Pin().HardStates())[2]; hard.Term != 2 {
			t.Errorf("with byte %d of the last record torn, the term is %d, want 2", within, hard.Term)
		}
		dir, path = journalOfThree(t)
		flip(t, path, pageBytes+within)
		if _, err := Open(dir, testOptions(nil)); err == nil || !strings.Contains(err.Error(), "corrupt") {
			t.Errorf("with byte %d of an earlier record damaged, opening gave %v", within, err)
		}
	}
}

func TestAMissingJournalIsRefused(t *testing.T) {
	dir, path := journalOfThree(t)
	must(t, os.Remove(path))
	if _, err := Open(dir, testOptions(nil)); err == nil || !strings.Contains(err.Error(), "is missing") {
		t.Errorf("opening gave %v", err)
	}
}

func TestOneCheckpointTakesALaggingRangesHistoryBetweenCollectedShelves(t *testing.T) {
	s := open(t, "/data", NewMemoryDisk())
	overwrite := func(key string, buckets ...Bucket) {
		for _, bucket := range buckets {
			s.commit(false, func(b *Batch) { b.write(key, Version{Revision: bucket.Start(), Value: make([]byte, s.bufferBytes/16)}) })
		}
	}
	overwrite("a", 1, 2, 4)
	s.commit(false, func(b *Batch) { b.Collect(kv.DefaultKeyspace.Span("", "m"), 9, 1) })
	overwrite("z", 1, 3)
	view := s.Pin()
	if old := view.Get(stored("z"), Bucket(2).Start()); old.Revision != Bucket(1).Start() {
		t.Errorf("the lagging key was at %d", old.Revision)
	}
	if parts := view.aged(historySpace, kv.DefaultKeyspace.Span("", "m"), 9); len(parts) > 0 {
		t.Errorf("%q outlived collection", parts)
	}
}

func FuzzJournalRecord(f *testing.F) {
	b := new(LogBatch)
	b.SetHardState(2, HardState{Replica: 1, Term: 6})
	b.AddEntries(2, []*raftpb.Entry{entry(11, 6, "first"), entry(12, 6, "")})
	b.DropEntries(2, 10, 11)
	f.Add(b.record)
	f.Add(b.record[:len(b.record)-1])
	f.Add([]byte{entriesAdded, 2, 11, 0})
	f.Fuzz(func(t *testing.T, body []byte) {
		replayed := newBuffer(1, 0)
		if err := replayed.replay(body); replayed.bytes < 0 || replayed.bytes > changeOverhead*len(body) {
			t.Errorf("%d bytes of input hold %d, with the error %v", len(body), replayed.bytes, err)
		}
	})
}

func TestALossBeforeALaterGenerationIsRefused(t *testing.T) {
	dir := t.TempDir()
	s, err := Open(dir, testOptions(nil))
	must(t, err)
	vote := func(b *LogBatch) { b.SetHardState(2, HardState{Term: s.journal.generation}) }
	s.log(vote)
	older := filepath.Join(dir, fmt.Sprintf(journalFile, s.freeze().generation%2))
	s.log(vote)
	must(t, s.Close())
	flip(t, older, recordHeaderBytes)
	if _, err := Open(dir, testOptions(nil)); err == nil || !strings.Contains(err.Error(), "corrupt") {
		t.Errorf("with the older generation's last record damaged, opening gave %v", err)
	}
}

func TestAnEngineThatHasLostACheckpointIsRefused(t *testing.T) {
	disk := NewMemoryDisk()
	s := open(t, "/data", disk)
	s.freeze() // and never stored
	s.freeze()
	s.log(func(b *LogBatch) { b.SetHardState(2, HardState{Term: 1}) })
	if _, err := Open("/data", testOptions(disk.AfterPowerLoss())); err == nil || !strings.Contains(err.Error(), "lost a checkpoint") {
		t.Errorf("opening gave %v", err)
	}
}
