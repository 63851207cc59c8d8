package rangestore

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestRowsSortAsTheirKeysDo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		var rows []*row
		var want, got []string
		for range random.IntN(40) {
			key := "common" + strings.Repeat("\x00", random.IntN(20)) + "\xffab"[random.IntN(4):]
			rows, want = append(rows, &row{key: key}), append(want, key)
		}
		for _, r := range sortRows(rows) {
			got = append(got, r.key)
		}
		if slices.Sort(want); !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
}
