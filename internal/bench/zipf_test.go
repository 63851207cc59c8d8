package bench

import (
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
	"testing"
)

// expectShare fails unless count is within five standard deviations of what
// draws with probability p would give.
func expectShare(t *testing.T, what string, count, draws int, p float64) {
	t.Helper()
	mean := float64(draws) * p
	if math.Abs(float64(count)-mean) > 5*math.Sqrt(mean*(1-p))+0.5 {
		t.Errorf("%s came %d times in %d, want about %.1f", what, count, draws, mean)
	}
}

func TestZipfMatchesItsDefinition(t *testing.T) {
	const draws = 200_000
	// The first ranks have a bin each, and the rest one for each power of two.
	bin := func(rank int) int { return min(rank, 16) + bits.Len(uint(rank)) }
	for _, n := range []int{1, 2, 10, 100_000} {
		for _, exponent := range []float64{0, 1e-9, 0.5, 0.99, 1 - 1e-12, 1, 1.5, 2.5} {
			t.Run(fmt.Sprintf("%d keys, exponent %v", n, exponent), func(t *testing.T) {
				weights, total := make([]float64, bin(n-1)+1), 0.0
				for rank := range n {
					weight := math.Pow(float64(rank+1), -exponent)
					weights[bin(rank)] += weight
					total += weight
				}
				z, random := newZipf(n, exponent), rand.New(rand.NewPCG(1, 2))
				counts := make([]int, len(weights))
				for range draws {
					rank := z.draw(random)
					if rank < 0 || rank >= n {
						t.Fatalf("drew rank %d", rank)
					}
					counts[bin(rank)]++
				}
				for i, count := range counts {
					expectShare(t, fmt.Sprint("bin ", i), count, draws, weights[i]/total)
				}
			})
		}
	}
}

func TestZipfOverTheMostKeys(t *testing.T) {
	const draws, eulerGamma = 200_000, 0.5772156649
	harmonic := math.Log(maxKeys) + eulerGamma
	z, random := newZipf(maxKeys, 1), rand.New(rand.NewPCG(1, 2))
	var first, upperHalf int
	for range draws {
		switch rank := z.draw(random); {
		case rank == 0:
			first++
		case rank >= maxKeys/2:
			upperHalf++
		}
	}
	expectShare(t, "the first rank", first, draws, 1/harmonic)
	expectShare(t, "the upper half", upperHalf, draws, math.Ln2/harmonic)
}
