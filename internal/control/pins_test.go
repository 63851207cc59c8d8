package control

import (
	"testing"
	"time"

	"github.com/rangekv/rangekv/kv"
)

const (
	hour   = kv.Revision(time.Hour)
	pinned = 100 * hour
)

func TestALimitedPinKeepsNoMoreThanADay(t *testing.T) {
	const now = pinned + 30*hour
	for limited, want := range map[bool]kv.Revision{true: now - 24*hour, false: pinned} {
		c := founded(t)
		c.replicate(kv.OpPin, kv.Pin{ID: 1, Revision: pinned, Limited: limited})
		if got := c.Mark(0, now).Pinned; got != want {
			t.Errorf("with limited=%t it keeps revision %d, want %d", limited, got, want)
		}
	}
}

func TestASnapshotWhoseEndIsTooFarAheadIsDropped(t *testing.T) {
	c := founded(t)
	c.replicate(kv.OpPin, kv.Pin{ID: 1, Revision: pinned, Until: pinned + 24*hour})
	c.replicate(kv.OpPin, kv.Pin{ID: 2, Revision: 1000 * hour, Until: 1001 * hour})
	c.Mark(0, pinned)
	for id, want := range map[uint64]kv.Code{1: kv.OK, 2: kv.NotFound} {
		if got := c.replicate(kv.OpPin, kv.Pin{ID: id, Until: pinned + hour}).Code; got != want {
			t.Errorf("renewing snapshot %d gave %v, want %v", id, got, want)
		}
	}
}

func TestSnapshotsAreBoundedAndLimitedTokensCannotTakeThemAll(t *testing.T) {
	c := founded(t)
	take := func(id uint64, limited bool, want kv.Code) {
		t.Helper()
		if got := c.replicate(kv.OpPin, kv.Pin{ID: id, Revision: pinned, Until: pinned + hour, Limited: limited}).Code; got != want {
			t.Fatalf("snapshot %d gave %v, want %v", id, got, want)
		}
	}
	for id := range uint64(maxSnapshots) {
		take(id, true, kv.OK)
	}
	take(0, true, kv.OK) // a retry
	take(maxSnapshots, true, kv.Refused)
	take(maxSnapshots+1, false, kv.OK)
	c.replicate(kv.OpPin, kv.Pin{ID: 0})
	take(maxSnapshots, true, kv.OK)
}
