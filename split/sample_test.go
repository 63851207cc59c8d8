package split

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func sampleOf(size int, write bool, key func(i int) int) (s Sample) {
	for i := range size {
		s = append(s, Touch{Key: fmt.Sprintf("%06d", key(i)), Write: write})
	}
	return s
}

func TestABoundaryGivesTheChildItsShareOfTheWork(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for range 50 {
		s := sampleOf(256, r.IntN(2) == 0, func(int) int { return int(1000 * r.ExpFloat64()) })
		for _, share := range []float64{0.01, 0.25, 0.5, 0.8} {
			left, _ := slices.BinarySearch(s.Keys(), s.Boundary(share))
			if got := 1 - float64(left)/256; math.Abs(got-max(share, smallestShare)) > 0.015 {
				t.Fatalf("asked for %v, the child gets %v", share, got)
			}
		}
	}
}

func TestWritesOfRisingKeysHaveNoBoundary(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for name, c := range map[string]struct {
		sample Sample
		rising bool
	}{
		"rising":         {sampleOf(256, true, func(i int) int { return i }), true},
		"roughly rising": {sampleOf(256, true, func(i int) int { return i + r.IntN(16) }), true},
		"falling":        {sampleOf(256, true, func(i int) int { return 256 - i }), false},
		"random":         {sampleOf(256, true, func(int) int { return r.IntN(1000) }), false},
		"rising reads":   {sampleOf(256, false, func(i int) int { return i }), false},
	} {
		if rising, shape := c.sample.Rising(), c.sample.Shape(); rising != c.rising || shape.Divisible == c.rising {
			t.Errorf("%s: rising=%v, and the shape is %+v", name, rising, shape)
		}
	}
}

func TestAKeyThatDominatesIsNamedAndCannotBeDivided(t *testing.T) {
	for percent, divisible := range map[int]bool{40: true, 95: false, 100: false} {
		s := sampleOf(200, false, func(i int) int {
			if i%100 < percent {
				return 500
			}
			return i * 7
		})
		if shape := s.Shape(); string(shape.HotKey) != "000500" || shape.HotShare != float64(percent)/100 || shape.Divisible != divisible {
			t.Errorf("with one key at %d%%, the shape is %+v", percent, shape)
		}
	}
}

func TestTooSmallASampleSaysNothing(t *testing.T) {
	s := sampleOf(enoughSamples-1, false, func(i int) int { return i % 2 })
	if shape, boundary := s.Shape(), s.Boundary(0.5); shape.HotShare != 0 || boundary != "" {
		t.Errorf("got %+v and %q", shape, boundary)
	}
}
