package bench

import (
	"math"
	"math/rand/v2"
)

// zipf draws ranks from 0 to n-1, each with a probability proportional to
// 1/(rank+1)^exponent. It is exact and needs no table. The one in math/rand
// takes only exponents above 1.
//
// The method is Hörmann and Derflinger's rejection-inversion: draw x from the
// density x^-exponent by inverting its integral, and round it to k. The curve
// is convex, so the area over [k-½, k+½] is at least k's weight; the draw is
// kept if it falls in the last part of that area which equals the weight.
type zipf struct {
	n        int
	exponent float64
	// Draws are uniform in the area from low to high.
	low, high float64
	// An x at most this far below its k is kept, whatever k is.
	squeeze float64
}

func newZipf(n int, exponent float64) zipf {
	z := zipf{n: n, exponent: exponent}
	z.low, z.high = z.keptFrom(1), z.area(float64(n)+0.5)
	z.squeeze = 2 - z.inverseArea(z.keptFrom(2))
	return z
}

func (z *zipf) draw(random *rand.Rand) int {
	if z.exponent == 0 {
		return random.IntN(z.n)
	}
	for {
		area := z.low + random.Float64()*(z.high-z.low)
		x := z.inverseArea(area)
		k := float64(min(max(int(x+0.5), 1), z.n))
		if k-x <= z.squeeze || area >= z.keptFrom(k) {
			return int(k) - 1
		}
	}
}

// keptFrom returns the least area that is kept as a draw of k.
func (z *zipf) keptFrom(k float64) float64 { return z.area(k+0.5) - math.Pow(k, -z.exponent) }

// area integrates the density from 1 to x. Expm1 and Log1p keep it and its
// inverse precise for exponents near 1.
func (z *zipf) area(x float64) float64 {
	if power := 1 - z.exponent; power != 0 {
		return math.Expm1(power*math.Log(x)) / power
	}
	return math.Log(x)
}

func (z *zipf) inverseArea(area float64) float64 {
	if power := 1 - z.exponent; power != 0 {
		return math.Exp(math.Log1p(power*area) / power)
	}
	return math.Exp(area)
}
