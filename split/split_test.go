package split

import (
	"testing"

	"github.com/rangekv/rangekv/kv"
)

func TestTheMiddleHasAKeyOnEachSide(t *testing.T) {
	for _, c := range []struct {
		sizes []int64
		want  string
	}{
		{nil, ""}, {[]int64{100}, ""}, {[]int64{100, 1}, "b"}, {[]int64{1, 100}, "b"},
		{[]int64{10, 10, 10, 10}, "c"}, {[]int64{1, 1, 1, 100}, "d"}, {[]int64{100, 1, 1, 1}, "b"},
	} {
		var total int64
		for _, size := range c.sizes {
			total += size
		}
		got := After(func(yield func([]byte, int64) bool) {
			for i, size := range c.sizes {
				if !yield([]byte{'a' + byte(i)}, size) {
					return
				}
			}
		}, total/2)
		if got != c.want {
			t.Errorf("%v divides at %q, want %q", c.sizes, got, c.want)
		}
	}
}

func TestOnlyARangeOfSeveralKeysIsTooLarge(t *testing.T) {
	for usage, want := range map[kv.Usage]bool{{Keys: 2, Bytes: 11}: true, {Keys: 2, Bytes: 10}: false, {Keys: 1, Bytes: 99}: false} {
		if got := TooLarge(usage, &kv.Settings{RangeMaxBytes: 10}); got != want {
			t.Errorf("%+v is too large: %v, want %v", usage, got, want)
		}
	}
}

func TestRisingKeysLeaveTheLeftPartNearlyFull(t *testing.T) {
	for _, c := range []struct {
		bytes, want int64
		rising      bool
	}{{1100, 550, false}, {1100, 900, true}, {5000, 2500, true}} {
		if got := LeftBytes(kv.Usage{Bytes: c.bytes}, c.rising, &kv.Settings{RangeMaxBytes: 1000}); got != c.want {
			t.Errorf("%+v: the left keeps %d", c, got)
		}
	}
}
