package session

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/rangekv/rangekv/internal/access"
	"github.com/rangekv/rangekv/internal/auth"
	"github.com/rangekv/rangekv/kv"
)

const snapshotIDDigits = 16

// Snapshot is a revision of every keyspace that stays readable until a time, with no one connected.
type Snapshot struct {
	ID       string      `json:"id"`
	Revision kv.Revision `json:"revision,string"`
	Expires  time.Time   `json:"expires"`
}

// Snapshots makes and ends one caller's snapshots.
type Snapshots struct {
	Caller access.Caller
	// Pass, unless nil, is that of a caller whom a node acts for.
	Pass *auth.Pass
}

// Create pins the present revision for a time.
func (s Snapshots) Create(ttl time.Duration) (Snapshot, error) {
	now, until, err := s.term(ttl)
	if err != nil {
		return Snapshot{}, err
	}
	return s.send(kv.Pin{ID: rand.Uint64(), Revision: now, Until: until})
}

// Renew makes a snapshot last for a time from now. Its error is kv.NotFound if the caller has no such snapshot.
func (s Snapshots) Renew(id string, ttl time.Duration) (_ Snapshot, err error) {
	var pin kv.Pin
	if pin.ID, err = parseSnapshotID(id); err == nil {
		_, pin.Until, err = s.term(ttl)
	}
	if err != nil {
		return Snapshot{}, err
	}
	return s.send(pin)
}

// Release ends a snapshot, if the caller has it.
func (s Snapshots) Release(id string) error {
	number, err := parseSnapshotID(id)
	if err == nil {
		_, err = s.send(kv.Pin{ID: number})
	}
	return err
}

// term returns the present, and the end of a time to live that begins then.
func (s Snapshots) term(ttl time.Duration) (now, until kv.Revision, err error) {
	if ttl < time.Second || ttl > kv.MaxPinAge {
		return 0, 0, kv.Errorf(kv.Invalid, "the snapshot's TTL is %v: give one from 1s to 24h", ttl)
	}
	now, err = s.Caller.Now()
	return now, now + kv.Revision(ttl), err
}

func (s Snapshots) send(pin kv.Pin) (Snapshot, error) {
	reply := s.Caller.Do(kv.Request{Op: kv.OpPin, Value: kv.JSON(s.Pass.Confine(pin))})
	if reply.Code == kv.NotFound {
		return Snapshot{}, kv.Errorf(kv.NotFound, "no such snapshot: it has lapsed, has been released, or is another token's")
	}
	return Snapshot{ID: fmt.Sprintf("%0*x", snapshotIDDigits, pin.ID), Revision: reply.Revision, Expires: time.Unix(0, int64(pin.Until)).UTC()}, reply.Err()
}

func parseSnapshotID(id string) (uint64, error) {
	number, err := strconv.ParseUint(id, 16, 64)
	if err != nil || len(id) != snapshotIDDigits {
		return 0, kv.Errorf(kv.Invalid, "%.80q is not the ID of a snapshot, which is %d hexadecimal digits", id, snapshotIDDigits)
	}
	return number, nil
}
