package node_test

import (
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/rangekv/rangekv/internal/access"
	"github.com/rangekv/rangekv/internal/session"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rpc/rangekvv1"
)

// pinSpy notes the pins that a caller holds.
type pinSpy struct {
	access.Driver
	pins []kv.Pin
}

func (s *pinSpy) Hold(pin kv.Pin) (release func()) {
	s.pins = append(s.pins, pin)
	return func() {}
}

func TestASnapshotIsItsTokensAloneAndOnlyAnAdminKeepsOneForOverADay(t *testing.T) {
	s := startSecured(t, 1)
	grant := kv.Grant{Right: kv.Read, Keyspace: "default", Prefix: "mine/"}
	owner, other := s.token("owner", grant), s.token("other", grant)
	c := rangekvv1.NewKVClient(s.grpc(s.clientTLS()))
	direct := func(token string) session.Snapshots { return session.Snapshots{Caller: s.session(token).In(s.ctx)} }
	renew := func(token, id string, ttl time.Duration, want kv.Code, wantStatus codes.Code) {
		t.Helper()
		_, err := direct(token).Renew(id, ttl)
		wantCode(t, "a renewal", err, want, "snapshot")
		_, err = c.RenewSnapshot(bearing(s.ctx, token), &rangekvv1.RenewSnapshotRequest{Id: id, Ttl: durationpb.New(ttl)})
		if status.Code(err) != wantStatus {
			t.Errorf("a renewal over gRPC gave %v, want %v", err, wantStatus)
		}
	}

	mine, err := direct(owner).Create(kv.MaxPinAge)
	must(t, err)
	must(t, direct(other).Release(mine.ID))
	renew(other, mine.ID, time.Hour, kv.NotFound, codes.NotFound)
	renew(owner, mine.ID, time.Hour, kv.OK, codes.OK)
	renew(owner, mine.ID, kv.MaxPinAge, kv.Forbidden, codes.PermissionDenied)
	admins, err := direct(s.root).Create(time.Hour)
	must(t, err)
	renew(s.root, admins.ID, kv.MaxPinAge, kv.OK, codes.OK)

	// The same bound is on what a node pins while it reads for the token.
	spy := new(pinSpy)
	access.Caller{Driver: spy, Grant: &grant}.Pin(mine.Revision)()
	if len(spy.pins) != 1 || !spy.pins[0].Limited {
		t.Errorf("the node pinned %+v", spy.pins)
	}
}
