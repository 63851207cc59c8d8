package kv

import (
	"testing"
	"time"
)

func TestQuantiles(t *testing.T) {
	// 90 durations of 25 to 50 microseconds, and 10 of 200 to 400.
	h := Histogram{1: 100, 4: 10}.Minus(Histogram{1: 20}).Plus(Histogram{1: 10})
	for part, want := range map[float64]time.Duration{0.45: 37500, 0.9: 50_000, 0.95: 300_000, 1: 400_000} {
		if got := h.Quantile(part); (got - want).Abs() > 1 {
			t.Errorf("quantile %v is %v, want %v", part, got, want)
		}
	}
	if got := (Histogram{}).Quantile(0.5); got != 0 {
		t.Errorf("the median of nothing is %v", got)
	}
}
