package kv

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestRangeMapMatchesAModel(t *testing.T) {
	const width = 12
	key := func(i int) string { return string(rune('a' + i)) }
	r := rand.New(rand.NewPCG(1, 0))
	anySpan := func() (low, high int, span Span) {
		low = r.IntN(width)
		high = low + 1 + r.IntN(width-low)
		return low, high, Span{Start: key(low), End: key(high)}
	}
	var m RangeMap[int]
	var model [width]int
	for step := 1; step < 2000; step++ {
		low, high, span := anySpan()
		value := step * min(r.IntN(3), 1)
		if value == 0 {
			m.Clear(span)
		} else {
			m.Set(span, value)
		}
		copy(model[low:high], slices.Repeat([]int{value}, width))

		for i, want := range model {
			for _, p := range []Point{{Key: key(i)}, {Key: key(i) + "x"}, {Key: key(i + 1), Below: true}} {
				if got, ok := m.Find(p); got != want || ok != (want != 0) {
					t.Fatalf("step %d: %+v has %d, want %d", step, p, got, want)
				}
			}
		}
		low, high, span = anySpan()
		var got []int
		for _, value := range m.Overlapping(span) {
			got = append(got, value)
		}
		want := slices.DeleteFunc(slices.Compact(slices.Clone(model[low:high])), func(v int) bool { return v == 0 })
		if !slices.Equal(got, want) {
			t.Fatalf("step %d: %q to %q overlaps %v, want %v", step, span.Start, span.End, got, want)
		}
	}
}
