package eval

import (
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
