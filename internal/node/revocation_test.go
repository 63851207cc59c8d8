package node_test

import (
	"context"
	"errors"
	"io"
	"iter"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/rangekv/rangekv/client"
	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/internal/auth"
	"github.com/rangekv/rangekv/internal/session"
	"github.com/rangekv/rangekv/internal/txn"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rpc"
	"github.com/rangekv/rangekv/rpc/rangekvv1"
)

func TestRevokingATokenEndsItsWatches(t *testing.T) {
	s := startSecured(t, 3)
	bystander := s.client(s.token("bystander", kv.Grant{Right: kv.Write}))
	for name, token := range map[string]string{"reader": s.token("reader", kv.Grant{Right: kv.Read}), "ca:second": s.signedAdmin("second")} {
		c := s.client(token)
		next, stop := iter.Pull2(c.Watch(s.ctx, client.Span{}, client.Progress()))
		defer stop()
		_, err, _ := next()
		must(t, err)
		stream, err := rangekvv1.NewKVClient(s.grpc(s.clientTLS())).Watch(bearing(s.ctx, token), &rangekvv1.WatchRequest{})
		must(t, err)
		_, err = stream.Recv()
		must(t, err)
		response, err := s.web().RoundTrip(s.request("GET /v1/watch/default", "", token))
		must(t, err)

		unaware, err := s.admin.RevokeToken(s.ctx, name)
		if must(t, err); unaware != nil {
			t.Fatalf("nodes %v have not heard", unaware)
		}
		_, err = bystander.Put(s.ctx, "later", nil)
		must(t, err)

		for event := (client.Event{Progress: true}); err == nil && event.Progress; {
			event, err, _ = next()
		}
		if !errors.Is(err, client.ErrUnauthenticated) {
			t.Fatalf("%s: the Go client's watch gave %v", name, err)
		}
		_, err = c.Get(s.ctx, "later")
		wantCode(t, "a get", err, kv.Unauthenticated, "revoked")
		_, err = s.session(token).Do(s.ctx, kv.Request{Op: kv.OpPut, Key: kv.Default.Key("later")})
		wantCode(t, "a new session's put", err, kv.Unauthenticated, "revoked")
		batch, err := stream.Recv()
		for err == nil && len(batch.GetEvents()) == 0 {
			batch, err = stream.Recv()
		}
		if status.Code(err) != codes.Unauthenticated {
			t.Errorf("%s: the gRPC watch gave %v, %v", name, batch, err)
		}
		body, err := io.ReadAll(response.Body)
		if response.Body.Close(); err == nil || !strings.HasPrefix(string(body), `{"error":{"code":"unauthenticated"`) {
			t.Errorf("%s: the HTTP watch gave %q, %v", name, body, err)
		}
	}
}

func TestANodeStoresOnlyATokensHashAndKeepsItOverARestart(t *testing.T) {
	s := startSecured(t, 1)
	secret := s.token("app", kv.Grant{Right: kv.Read})
	must(t, s.client(secret).Close())
	must(t, s.nodes[0].Stop())
	hashed := false
	for path, content := range contents(t, s.configs[0].Dir) {
		if hashed = hashed || strings.Contains(content, auth.Hash(secret)); strings.Contains(content, secret[4:]) || strings.Contains(content, s.root[12:]) {
			t.Errorf("%s has a secret", path)
		}
	}
	if !hashed {
		t.Error("no file has the hash, so this would not have found the secret")
	}
	s.addrs = []string{start(t, s.configs[0]).Addr()}
	s.admin.Session = s.session(s.root)
	s.token("later", kv.Grant{Right: kv.Read}) // which makes a catalog from the system range's records
	_, err := s.client(secret).Get(s.ctx, "absent")
	wantCode(t, "a get", err, kv.NotFound, "")
}

func TestANodeThatWasDownIsNamedAndNeverTakesTheRevokedToken(t *testing.T) {
	s := startSecured(t, 3)
	secret := s.token("leaked", kv.Grant{Right: kv.Administer})
	must(t, s.nodes[2].Stop())
	unaware, err := admin.Admin{Session: s.session(secret)}.RevokeToken(s.ctx, "leaked")
	if must(t, err); len(unaware) != 1 {
		t.Errorf("an admin who revoked their own token was told that nodes %v have not heard", unaware)
	}
	dial := rpc.Secure(rpc.DialTCP, s.clientTLS(), secret)
	s.configs[2].Join = nil
	_, err = rpc.Ask(s.ctx, dial, start(t, s.configs[2]).Addr(), kv.Request{Op: kv.OpPing})
	wantCode(t, "the first call after the restart", err, kv.Unauthenticated, "wrong, or has been revoked")
}

// cutConn fails the first read that ends once cut says so, and loses what that read had.
type cutConn struct {
	net.Conn
	cut func() bool
}

func (c cutConn) Read(b []byte) (int, error) {
	n, err := c.Conn.Read(b)
	if c.cut() {
		return 0, errors.Join(io.ErrUnexpectedEOF, c.Close())
	}
	return n, err
}

func TestRevokingOnesOwnTokenSucceedsThoughTheAnswerIsCutOff(t *testing.T) {
	s := startSecured(t, 1)
	secret := s.token("own", kv.Grant{Right: kv.Administer})
	direct := rpc.Secure(rpc.DialTCP, s.clientTLS(), secret)
	var wasCut atomic.Bool
	// The answer is the first thing to be read once the token is gone.
	cut := func() bool {
		if wasCut.Load() {
			return false
		}
		tokens, err := s.admin.Tokens(s.ctx)
		if err != nil || slices.ContainsFunc(tokens, func(token kv.Token) bool { return token.Name == "own" }) {
			return false
		}
		for kv.CodeOf(err) != kv.Unauthenticated && s.ctx.Err() == nil { // so that no retry gets an answer either
			_, err = rpc.Ask(s.ctx, direct, s.addrs[0], kv.Request{Op: kv.OpPing})
		}
		wasCut.Store(true)
		return true
	}
	own := s.sessionWith(session.Options{
		TLS: s.clientTLS(), Token: secret,
		Dial: func(ctx context.Context, addr string) (net.Conn, error) {
			conn, err := rpc.DialTCP(ctx, addr)
			return cutConn{conn, cut}, err
		},
	})
	unaware, err := admin.Admin{Session: own}.RevokeToken(s.ctx, "own")
	if err != nil || unaware != nil || !wasCut.Load() {
		t.Errorf("got %v, with nodes %v unaware; the answer was cut off: %v", err, unaware, wasCut.Load())
	}
}

func TestRevokingATokenEndsACallThatIsWaiting(t *testing.T) {
	s := startSecured(t, 1)
	token, root := s.token("app", kv.Grant{Right: kv.Write}), s.admin.Session.In(s.ctx)
	guard, _ := txn.NewGuard(txn.Env{RangeEnd: root.RangeEnd, NewID: root.NewID}, []kv.Step{{Op: kv.OpPut, Key: kv.Default.Key("k")}})
	root.Perform(guard)
	must(t, guard.Err)
	defer root.Repeat(100*time.Millisecond, 50, guard.Renewal)()
	service, ctx := rangekvv1.NewKVClient(s.grpc(s.clientTLS())), bearing(s.ctx, token)
	var put errgroup.Group
	put.Go(func() error {
		_, err := service.Put(ctx, &rangekvv1.PutRequest{Key: []byte("k")})
		return err
	})
	_, err := service.Put(ctx, &rangekvv1.PutRequest{Key: []byte("other")}) // by when the first is likely to be waiting
	must(t, err)
	s.revoke("app")
	if put.Wait() == nil {
		t.Error("a put that had waited for a lock was acknowledged after its token was revoked")
	}
}
