package host

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/split"
)

func TestABeatHasFewKeysHoweverManyRangesHaveLoad(t *testing.T) {
	sample := func() split.Sample {
		return slices.Concat(slices.Repeat(split.Sample{{Key: "old"}}, 400), slices.Repeat(split.Sample{{Key: "new"}}, 100))
	}
	ranges := []loaded{{id: 2, load: kv.Load{Reads: 10_000, Work: 10_000}, sample: sample}}
	for id := range kv.RangeID(10_000) {
		ranges = append(ranges, loaded{id: 3 + id, load: kv.Load{Reads: 1, Work: 1}, sample: sample})
	}
	samples := drawKeys(ranges, 20_000.0/64, 0.5)
	var keys []kv.Key
	var total kv.Load
	for _, sampled := range samples {
		keys, total = append(keys, sampled.Keys...), total.Plus(sampled.Load)
	}
	if len(keys) != 64 || len(samples[0].Keys) != 32 || slices.Contains(keys, "old") || math.Abs(total.Reads-20_000) > 1 {
		t.Errorf("%d of the keys %q are the busy range's, and together they stand for %+v", len(samples[0].Keys), keys, total)
	}
}

func TestActivityKeepsOnlyRecentBeatsWithRequests(t *testing.T) {
	const second = kv.Revision(time.Second)
	var a activity
	for end := second; end <= 1000*second; end += second {
		a.add(kv.Beat{End: end, Load: kv.Load{Work: float64(end / second % 2)}})
	}
	if got := a.since(996*second, 1000*second); got.Oldest != 401*second || len(got.Beats) != 2 || got.Beats[0].End != 997*second {
		t.Errorf("got %+v", got)
	}
	long := []kv.Sampled{{Keys: []kv.Key{kv.Key(strings.Repeat("k", maxActivityBytes/4))}}}
	for end := 1001 * second; end <= 1010*second; end += second {
		a.add(kv.Beat{End: end, Load: kv.Load{Work: 1}, Samples: long})
	}
	if len(a.beats) != 4 {
		t.Errorf("%d beats of long keys are kept", len(a.beats))
	}
	if a.add(kv.Beat{End: 2000 * second}); len(a.beats) != 0 || a.bytes != 0 {
		t.Errorf("an idle node still has %d beats, of %d bytes", len(a.beats), a.bytes)
	}
}
