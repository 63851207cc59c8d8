package client_test

import (
	"bytes"
	"context"
	"errors"
	"net"
	"runtime/pprof"
	"strings"
	"testing"
	"time"

	"github.com/rangekv/rangekv/client"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rpc"
)

// requests returns each kind of request, by name.
func requests(c *client.Client) map[string]func(context.Context, string) error {
	return map[string]func(context.Context, string) error{
		"get":    func(ctx context.Context, key string) error { return errOf(c.Get(ctx, key)) },
		"put":    func(ctx context.Context, key string) error { return errOf(c.Put(ctx, key, []byte("1"))) },
		"delete": func(ctx context.Context, key string) error { return c.Delete(ctx, key) },
		"incr":   func(ctx context.Context, key string) error { return errOf(c.Incr(ctx, key, 1)) },
		"scan":   func(ctx context.Context, key string) error { return errOf(collect(c.Scan(ctx, client.Prefix(key)))) },
	}
}

func wantCause(t *testing.T, err, want, cause error) {
	t.Helper()
	if wantError(t, err, want); !errors.Is(err, cause) {
		t.Errorf("%v does not match %v", err, cause)
	}
}

// fakeNode returns the address of a one-node cluster that tells clients how to
// route, and passes their reads and writes to serve, which need not answer.
func fakeNode(t *testing.T, serve func(*kv.Call)) []string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	catalog := kv.Catalog{Cluster: "fake", Version: 1, Nodes: []kv.Node{{ID: 1, Addr: listener.Addr().String()}}, Keyspaces: []kv.Keyspace{*kv.Default}}
	var routes []kv.Route
	for i, keyspace := range []kv.KeyspaceID{kv.SystemKeyspace, kv.DefaultKeyspace} {
		routes = append(routes, kv.Route{
			Leader: 1, Term: 1, ID: kv.RangeID(i + 1), Span: keyspace.Span("", ""), Epoch: 1, Replicas: []kv.Replica{{ID: 1, Node: 1}},
		})
	}
	port := rpc.Share(listener, func(raw net.Conn) {
		conn, _, err := rpc.Greet(raw, func(rpc.Hello) error { return nil })
		if err != nil {
			return
		}
		from := caller{rpc.NewOutbox(rpc.InOrder)}
		defer from.Close()
		go func() { _ = from.Drain(conn) }()
		for messages, err := conn.Receive(); err == nil; messages, err = conn.Receive() {
			for _, message := range messages {
				call, decoder := &kv.Call{From: from}, kv.NewDecoder(message)
				if decoder.Request(&call.Request); call.Op.Target() == kv.ToRange {
					serve(call)
				} else {
					call.Answer(kv.Reply{Value: kv.JSON(catalog), Routes: routes, Revision: 1})
				}
			}
		}
	})
	port.Start()
	t.Cleanup(port.Close)
	return []string{listener.Addr().String()}
}

type caller struct{ *rpc.Outbox }

func (c caller) Reply(reply kv.Reply) { c.Send(reply.Append) }

func (caller) Backlogged() bool { return false }

// impatient returns a client with a short Timeout.
func impatient(t *testing.T, addrs []string) *client.Client {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	c, err := client.Dial(ctx, addrs, client.Timeout(200*time.Millisecond))
	must(t, err)
	t.Cleanup(func() { _ = c.Close() })
	return c
}

// unanswered is the error of each request that was sent, and then given up.
var unanswered = map[string]error{
	"get": client.ErrUnavailable, "scan": client.ErrUnavailable,
	"put": client.ErrUnknownOutcome, "delete": client.ErrUnknownOutcome, "incr": client.ErrUnknownOutcome,
}

func TestDialRefusesBadArguments(t *testing.T) {
	ctx := t.Context()
	wantError(t, errOf(client.Dial(ctx, nil)), client.ErrInvalid, "no address")
	wantError(t, errOf(client.Dial(ctx, []string{addrs[0], "no port"})), client.ErrInvalid, "no port", "HOST:PORT")
	wantError(t, errOf(client.Dial(ctx, addrs, client.Timeout(-time.Second))), client.ErrInvalid, "negative")
}

func TestDialNeedsOneAddressThatAnswers(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	mute := []string{listener.Addr().String()}

	wantError(t, errOf(client.Dial(t.Context(), mute, client.Timeout(50*time.Millisecond))), client.ErrUnavailable)
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	wantCause(t, errOf(client.Dial(ctx, mute)), client.ErrUnavailable, context.DeadlineExceeded)

	c := dial(t, append(mute, addrs[0]))
	put(t, c, "dialled", "yes")
	wantValue(t, c, "dialled", "yes")
}

func TestARequestWhoseContextHasEndedHasNoEffect(t *testing.T) {
	c := fresh(t)
	put(t, c, "key", "7")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, request := range requests(c) {
		wantCause(t, request(ctx, "key"), client.ErrUnavailable, context.Canceled)
	}
	wantValue(t, c, "key", "7")
}

func TestCancellingLeavesOnlyAWriteInDoubt(t *testing.T) {
	for name, want := range unanswered {
		ctx, cancel := context.WithCancel(t.Context())
		c := dial(t, fakeNode(t, func(*kv.Call) { cancel() }))
		wantCause(t, requests(c)[name](ctx, "key"), want, context.Canceled)
	}
}

func TestTimeoutBoundsOnlyARequestWithNoDeadline(t *testing.T) {
	c := impatient(t, fakeNode(t, func(call *kv.Call) {
		if call.Op == kv.OpDelete {
			time.AfterFunc(400*time.Millisecond, func() { call.Answer(kv.Reply{}) })
		}
	}))
	wantError(t, errOf(c.Get(t.Context(), "key")), client.ErrUnavailable)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	must(t, c.Delete(ctx, "key"))
}

func TestAnOverloadedClusterIsTriedAgainAndThenReported(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	attempts := 0
	c := dial(t, fakeNode(t, func(call *kv.Call) {
		if attempts++; attempts == 3 {
			cancel()
		} else {
			call.Fail(kv.Errorf(kv.Overloaded, "too busy"))
		}
	}))
	wantCause(t, errOf(c.Get(ctx, "key")), client.ErrOverloaded, context.Canceled)
}

func TestCloseEndsRequestsInProgress(t *testing.T) {
	for name, want := range unanswered {
		arrived, arrive := context.WithCancel(t.Context())
		c := dial(t, fakeNode(t, func(*kv.Call) { arrive() }))
		context.AfterFunc(arrived, func() { _ = c.Close() })
		wantError(t, requests(c)[name](t.Context(), "key"), want, "closed")
	}
}

func TestCloseClosesEveryKeyspaceOfTheDial(t *testing.T) {
	c := dial(t, addrs)
	other := c.Keyspace(newKeyspace(t))
	must(t, other.Close())
	must(t, c.Close())
	for _, closed := range []*client.Client{c, other} {
		for _, request := range requests(closed) {
			wantError(t, request(t.Context(), "key"), client.ErrUnavailable, "closed")
		}
	}
}

func TestCloseLeavesNoGoroutine(t *testing.T) {
	keyspace := newKeyspace(t, "b")
	// Goroutines inherit the label, which tells the client's from the cluster's.
	running := func() bool {
		var profile bytes.Buffer
		must(t, pprof.Lookup("goroutine").WriteTo(&profile, 1))
		return strings.Contains(profile.String(), "leak-test")
	}
	var c *client.Client
	pprof.Do(t.Context(), pprof.Labels("owner", "leak-test"), func(ctx context.Context) {
		c = dial(t, addrs).Keyspace(keyspace)
		put(t, c, "a", "1")
		put(t, c, "b", "2")
		for _, err := range c.Scan(ctx, client.Span{}) {
			must(t, err)
			break
		}
	})
	if !running() {
		t.Fatal("the open client has no goroutine with the label")
	}
	must(t, c.Close())
	await(t, "the client's goroutines to end", func() bool { return !running() })
}
