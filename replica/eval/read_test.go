package eval

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/rangekv/rangekv/internal/route"
	"github.com/rangekv/rangekv/kv"
)

// Values are large enough that pages end by size, as well as at boundaries and limits.
func TestAWalkIsOneSnapshotWhileKeysAndBoundariesChange(t *testing.T) {
	f, r := newFixture(t), rand.New(rand.NewPCG(1, 0))
	keys := []string{"\x00", "a", "a\x00", "a\x00\x00", "b", "c", "d", "e", "e\xff", "\xff"}
	values := map[string]string{}
	change := func() {
		key := keys[r.IntN(len(keys))]
		if r.IntN(4) == 0 {
			delete(values, key)
			f.write(del(key))
			return
		}
		values[key] = fmt.Sprint(f.stamp) + strings.Repeat("_", r.IntN(2)*PageBytes/2)
		f.write(put(key, values[key]))
	}
	anyBound := func() string { return stored(keys[r.IntN(len(keys))]) }

	for round := range 150 {
		scan := route.Scan{Span: allKeys, Reverse: r.IntN(2) == 0, Limit: r.Int64N(2) * r.Int64N(8)}
		if a, b := anyBound(), anyBound(); r.IntN(2) == 0 {
			scan.Span = kv.Span{Start: min(a, b), End: max(a, b)}
		}
		walker, snapshot := route.NewWalker(scan), maps.Clone(values)
		var got, want []string
		for request, more := walker.Next(); more; request, more = walker.Next() {
			reply := kv.Reply{Revision: f.stamp - 1}
			if request.Op == kv.OpNow {
				snapshot = maps.Clone(values)
			} else {
				owned := allKeys
				for range r.IntN(4) {
					if cut := anyBound(); (kv.Span{Start: owned.Start, End: cut}).Holds(request.Point()) {
						owned.End = min(owned.End, cut)
					} else {
						owned.Start = max(owned.Start, cut)
					}
				}
				reply = f.read(owned, request)
			}
			for row := range walker.Accept(&reply).All() {
				expect(t, "the value is the snapshot's", string(row.Value) == snapshot[row.Key], true)
				got = append(got, row.Key)
			}
			change()
		}

		for _, key := range keys {
			if snapshot[key] != "" && scan.Span.Contains(stored(key)) {
				want = append(want, key)
			}
		}
		if scan.Reverse {
			slices.Reverse(want)
		}
		if scan.Limit > 0 {
			want = want[:min(len(want), int(scan.Limit))]
		}
		expect(t, fmt.Sprintf("round %d, %+v", round, scan), got, want)
	}
}
