package rangestore

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/rangekv/rangekv/kv"
)

// awkwardKeys are in order, and would be confused by an escape that was wrong.
var awkwardKeys = []string{"\x00", "\x00\x00", "\x00\x01", "\x00\xff", "a", "a\x00", "a\x00\x01", "a\x00\xff", "a\x01", "a\xff", "\xff", "\xff\xff"}

var (
	stored  = kv.DefaultKeyspace.Key
	allKeys = kv.DefaultKeyspace.Span("", "")
)

func (b *Batch) write(key string, version Version) {
	b.Replace(stored(key), b.Get(stored(key)), version)
}

// describe makes equal all the ways in which a key can be absent.
func describe(key string, v Version) string {
	if !v.Live() {
		return ""
	}
	return fmt.Sprintf("%q=%s@%d ", key, v.Value, v.Revision)
}

func scanned(view *View, span kv.Span, at kv.Revision, reverse bool) string {
	var rows []string
	for key, version := range view.Scan(span, at, reverse) {
		rows = append(rows, describe(kv.UserKey(string(key)), version))
	}
	if reverse {
		slices.Reverse(rows)
	}
	return strings.Join(rows, "")
}

// model is every version ever written, and for each key the oldest revision still readable.
type model struct {
	versions map[string][]Version
	horizons map[string]kv.Revision
}

func (m model) check(t *testing.T, view *View, at kv.Revision) {
	t.Helper()
	rows, whole := "", true
	for _, key := range awkwardKeys {
		if at < m.horizons[key] {
			whole = false
			continue
		}
		want := ""
		for _, version := range m.versions[key] {
			if version.Revision <= at {
				want = describe(key, version)
			}
		}
		if got := describe(key, view.Get(stored(key), at)); got != want {
			t.Fatalf("%q at %d is %q, want %q", key, at, got, want)
		}
		for _, later := range m.versions[key] {
			if later.Revision <= at {
				continue
			}
			if got := describe(key, view.Before(stored(key), later, at)); got != want {
				t.Fatalf("%q at %d, going back from %d, is %q, want %q", key, at, later.Revision, got, want)
			}
		}
		rows += want
	}
	for _, reverse := range []bool{false, true} {
		if got := scanned(view, allKeys, at, reverse); whole && got != rows {
			t.Fatalf("a scan at %d (reverse=%v) gave %s, want %s", at, reverse, got, rows)
		}
	}
}

func TestReadsAtEveryRevisionMatchAModel(t *testing.T) {
	for seed := range uint64(10) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r, s := rand.New(rand.NewPCG(seed, 0)), open(t, "/data", NewMemoryDisk())
			m := model{map[string][]Version{}, map[string]kv.Revision{}}
			revisions := []kv.Revision{Bucket(100).Start()}
			writeSome := func(b *Batch) {
				for range r.IntN(6) {
					// Writes fall on both edges of buckets.
					now := revisions[len(revisions)-1]
					next := (BucketOf(now) + 1).Start()
					now = max(now+1, []kv.Revision{0, 0, now + 1000, next - 1, next}[r.IntN(5)])
					key, version := awkwardKeys[r.IntN(len(awkwardKeys))], Version{Revision: now, Deleted: r.IntN(3) == 0}
					version.Value = fmt.Append(nil, r.IntN(100))
					b.write(key, version)
					m.versions[key], revisions = append(m.versions[key], version), append(revisions, now)
				}
			}
			check := func() {
				view := s.Rows()
				defer view.Close()
				for range 3 {
					m.check(t, view, revisions[max(len(revisions)-1-r.IntN(40), 0)]-kv.Revision(r.IntN(2)))
				}
				newest := scanned(view, allKeys, 0, false)
				m.check(t, view, revisions[len(revisions)-1])
				if s.commit(false, writeSome); scanned(view, allKeys, 0, true) != newest {
					t.Fatal("a later write changed a view")
				}
			}
			for range 80 {
				s.commit(false, writeSome)
				now := revisions[len(revisions)-1]
				if low, high := r.IntN(len(awkwardKeys)), r.IntN(len(awkwardKeys)); low < high && r.IntN(2) == 0 {
					before := BucketOf(now) - Bucket(r.IntN(16))
					s.commit(false, func(b *Batch) {
						b.Collect(kv.DefaultKeyspace.Span(awkwardKeys[low], awkwardKeys[high]), before, 1+r.IntN(4))
					})
					for _, key := range awkwardKeys[low:high] {
						m.horizons[key] = max(m.horizons[key], before.Start())
					}
				}
				// Versions end up on several shelves, in a checkpoint under way, and in the buffer.
				if check(); r.IntN(4) == 0 {
					frozen := s.freeze()
					s.commit(false, writeSome)
					check()
					frozen.bytes *= 1 + r.IntN(2)*s.bufferBytes // as tables, or as a batch
					s.store(frozen)
				}
			}

			for done := false; !done; {
				s.commit(false, func(b *Batch) { done = b.Collect(allKeys, math.MaxUint32, 2) })
			}
			view := s.Pin()
			m.check(t, view, revisions[len(revisions)-1])
			for key, value := range view.walk(bounds{[]byte{0}, []byte{0xff}}, false) {
				if key[0] != nodeSpace && (key[0] != rowSpace || !decodeVersion(value).Live()) {
					t.Errorf("%q outlived the last collection", key)
				}
			}
		})
	}
}
