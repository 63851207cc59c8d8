package node_test

import (
	"context"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rangekv/rangekv/internal/node"
	"github.com/rangekv/rangekv/internal/session"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rpc"
)

var later = kv.Protocols{Oldest: kv.Spoken.Newest + 1, Newest: kv.Spoken.Newest + 1}

func initialise(t *testing.T, n *node.Node) {
	t.Helper()
	_, err := rpc.Ask(t.Context(), rpc.DialTCP, n.Addr(), kv.Request{Op: kv.OpInit, Value: kv.JSON(kv.InitSpec{Replicas: 1})})
	must(t, err)
}

// refuser listens as a node of another release would, and turns every stream down.
func refuser(t *testing.T, addr string, check func(rpc.Hello) error) string {
	t.Helper()
	listener, err := net.Listen("tcp", addr)
	must(t, err)
	port := rpc.Share(listener, func(conn net.Conn) { _, _, _ = rpc.Greet(conn, check) })
	port.Start()
	t.Cleanup(port.Close)
	return listener.Addr().String()
}

func sharesNothing(rpc.Hello) error { return rpc.Hello{Speaks: later}.Check("", 0) }

func wantFailure(t *testing.T, n *node.Node, why string) {
	t.Helper()
	select {
	case err := <-n.Failed():
		if !strings.Contains(err.Error(), why) {
			t.Errorf("got %v, want a failure with %q", err, why)
		}
	case <-time.After(time.Minute):
		t.Errorf("the node goes on, and should have failed with %q", why)
	}
}

func TestADirectoryOfAnotherProtocolIsRefusedAndLeftAlone(t *testing.T) {
	t.Parallel()
	config := newConfig(t)
	n := start(t, config)
	initialise(t, n)
	must(t, n.Stop())
	label := filepath.Join(config.Dir, "PROTOCOL")
	if got, want := contents(t, config.Dir)[label], fmt.Sprintln("rangekv protocol", kv.Spoken.Newest); got != want {
		t.Fatalf("the directory says %q, want %q", got, want)
	}
	for why, p := range map[string]kv.Protocol{"too old": kv.Spoken.Newest + 1, "too new": kv.Spoken.Oldest - 1} {
		must(t, os.WriteFile(label, fmt.Appendln(nil, "rangekv protocol", p), 0o600))
		before := contents(t, config.Dir)
		if _, err := node.Start(config); err == nil || !strings.Contains(err.Error(), why) {
			t.Errorf("got %v, want a refusal with %q", err, why)
		}
		if !maps.Equal(before, contents(t, config.Dir)) {
			t.Errorf("a release that is %s changed the directory", why)
		}
	}
}

func TestANodeGivesUpJoiningAReleaseThatItCannotSpeakTo(t *testing.T) {
	t.Parallel()
	config := newConfig(t)
	config.Join = []string{refuser(t, "127.0.0.1:0", sharesNothing)}
	wantFailure(t, start(t, config), "no protocol is shared")
}

// startBesideRefuser returns a member of a cluster, whose only peer has given way to a refuser.
func startBesideRefuser(t *testing.T, refuse func(rpc.Hello) error) (*node.Node, node.Config) {
	peer, config := start(t, newConfig(t)), newConfig(t)
	config.Join = []string{peer.Addr()}
	n := start(t, config)
	initialise(t, n)
	must(t, peer.Stop())
	refuser(t, peer.Addr(), refuse)
	return n, config
}

func TestANodeStopsWhenItsClusterHasMovedToALaterProtocol(t *testing.T) {
	t.Parallel()
	n, _ := startBesideRefuser(t, func(hello rpc.Hello) error {
		return hello.CheckCurrent(&kv.Catalog{Cluster: hello.Cluster, Protocol: later.Newest})
	})
	wantFailure(t, n, "this release is too old")
}

func TestAClientIsToldThatItSharesNoProtocol(t *testing.T) {
	t.Parallel()
	s, err := session.New([]string{refuser(t, "127.0.0.1:0", sharesNothing)}, session.Options{})
	must(t, err)
	defer s.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	if _, err := s.Do(ctx, kv.Request{Op: kv.OpOverview}); err == nil || !strings.Contains(err.Error(), "no protocol is shared") {
		t.Errorf("got %v", err)
	}
}
