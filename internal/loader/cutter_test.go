package loader

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/rangekv/rangekv/kv"
)

func TestCutsDivideALoadInAnyOrder(t *testing.T) {
	const rows, rowsPerChunk, valueBytes = 12_000, 200, 10 << 10
	catalog, _ := newFake(nil).Refresh()
	value, shuffled := make([]byte, valueBytes), rand.New(rand.NewPCG(1, 2)).Perm(rows)
	for name, c := range map[string]struct {
		key      func(i int) int
		expected int64
		// The last cut is chosen by a row, and there are at most so many.
		by, most int
	}{
		"a rising file":     {key: func(i int) int { return i }, expected: rows * valueBytes, by: rows, most: 3},
		"a falling file":    {key: func(i int) int { return rows - i }, expected: rows * valueBytes, by: rows, most: 3},
		"a shuffled file":   {key: func(i int) int { return shuffled[i] }, expected: rows * valueBytes, by: 2 * rowsPerChunk, most: 2},
		"a rising stream":   {key: func(i int) int { return i }, by: rows, most: 10},
		"a shuffled stream": {key: func(i int) int { return shuffled[i] }, by: rows, most: 10},
	} {
		cutter, ends, all := newCutter(catalog, kv.Default, c.expected), []string{kv.Default.Key("z")}, []entry(nil)
		for sent := 0; sent < rows; {
			var taken []entry
			for ; len(taken) < rowsPerChunk; sent++ {
				taken = append(taken, entry{key: fmt.Sprintf("%05d", c.key(sent)), value: value})
			}
			rest := newChunk(kv.Default, taken).entries
			all = append(all, rest...)
			for _, end := range slices.Clone(ends) {
				if len(rest) > 0 && rest[0].key < end {
					part := before(rest, end)
					cuts := cutter.note(end, part, len(part) == rowsPerChunk)
					if ends, rest = append(ends, cuts...), rest[len(part):]; cuts != nil && sent > c.by {
						t.Errorf("%s: a cut comes after %d rows", name, sent)
					}
				}
			}
			slices.Sort(ends)
		}
		held := make([]int, len(ends))
		for _, e := range all {
			held[slices.IndexFunc(ends, func(end string) bool { return e.key < end })]++
		}
		if len(ends)-1 > c.most || slices.Max(held) > rows*55/100 {
			t.Errorf("%s: the ranges hold %v rows", name, held)
		}
	}
}

func TestAHashedKeyspaceIsNotCut(t *testing.T) {
	catalog, _ := newFake(nil).Refresh()
	part := []entry{{key: "a", value: make([]byte, minShare)}, {key: "b"}}
	for scheme, want := range map[string]int{kv.RangeScheme: 1, kv.HashScheme: 0, kv.RingScheme: 0} {
		keyspace := &kv.Keyspace{Scheme: scheme}
		if cuts := newCutter(catalog, keyspace, 0).note("z", part, true); len(cuts) != want {
			t.Errorf("%s: cut at %q", scheme, cuts)
		}
	}
}
