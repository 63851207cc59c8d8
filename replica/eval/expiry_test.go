package eval

import (
	"slices"
	"testing"
	"time"

	"github.com/rangekv/rangekv/kv"
)

func TestAnExpiryThatIsStampedBeforeItsDeadlineDeletesNothing(t *testing.T) {
	f, lease := newFixture(t), put("lease", "held")
	lease.Delta = int64(time.Second)
	written := f.write(lease)[0].Revision
	expireAt := func(stamp kv.Revision) string {
		c := f.command(kv.Request{Op: kv.OpDelete, Flags: kv.IfRevision, Key: lease.Key, Revision: written})
		c.Stamp, c.Writes[0].Origin = stamp, kv.Origin{}
		f.apply(c)
		return f.value("lease")
	}
	deadline := written + kv.Revision(time.Second)
	expect(t, "the value just before the deadline", expireAt(deadline-1), "held")
	expect(t, "the value at it", expireAt(deadline), "")
}

func TestAPutKeepsItsDeadlineWhichOnlyScansThatAskAreTold(t *testing.T) {
	const deadline = 1798891200000000001
	f, lease := newFixture(t), put("lease", "held")
	lease.Delta = kv.Until(deadline)
	f.write(lease, put("plain", "kept"))
	for flags, want := range map[kv.Flags][]kv.Revision{0: {0, 0}, kv.Expiries: {deadline, 0}} {
		span := kv.DefaultKeyspace.Span("", "")
		var got []kv.Revision
		for row := range kv.Rows(f.read(span, kv.Request{Op: kv.OpScan, Flags: flags, Key: span.Start, End: span.End}).Value).All() {
			got = append(got, row.Expires)
		}
		if !slices.Equal(got, want) {
			t.Errorf("with the flags %b, the rows expire at %v, want %v", flags, got, want)
		}
	}
}
