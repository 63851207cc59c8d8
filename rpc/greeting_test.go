package rpc

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/rangekv/rangekv/kv"
)

// later is what a release speaks that shares nothing with this one.
var later = kv.Protocols{Oldest: kv.Spoken.Newest + 1, Newest: kv.Spoken.Newest + 2}

// pipeTo returns a dialer whose far end is in this process.
func pipeTo(t *testing.T, serve func(net.Conn)) Dialer {
	return func(context.Context, string) (net.Conn, error) {
		near, far := net.Pipe()
		t.Cleanup(func() { _ = near.Close() })
		go func() {
			defer far.Close()
			if _, err := io.ReadFull(far, make([]byte, len(magic))); err == nil {
				serve(far)
			}
		}()
		return near, nil
	}
}

func TestAGreetingMustNameTheRightClusterAndNode(t *testing.T) {
	dial := pipeTo(t, func(conn net.Conn) {
		_, _, _ = Greet(conn, func(h Hello) error { return h.Check("ours", 2) })
	})
	for hello, reason := range map[Hello]string{
		{Channel: ClientChannel}:                         "",
		{Channel: ClientChannel, Cluster: "ours"}:        "",
		{Channel: DataChannel, Cluster: "ours", To: 2}:   "",
		{Channel: ClientChannel, Cluster: "theirs"}:      "belongs to cluster ours",
		{Channel: DataChannel, Cluster: "theirs", To: 2}: "belongs to cluster ours",
		{Channel: BulkChannel, To: 2}:                    "belongs to cluster ours",
		{Channel: BeatChannel, Cluster: "ours", To: 3}:   "it is node 2",
	} {
		_, err := Open(t.Context(), dial, "peer", hello)
		refusal, refused := errors.AsType[*RefusedError](err)
		if reason == "" && err != nil || reason != "" && (!refused || !strings.Contains(refusal.Reason, reason)) {
			t.Errorf("%+v: got %v, want %q", hello, err, reason)
		}
	}
	if (Hello{Speaks: later}).Check("ours", 2) == nil {
		t.Error("another protocol was accepted")
	}
	if (Hello{Speaks: kv.Spoken, Channel: DataChannel}).Check("", 0) == nil {
		t.Error("a node with no cluster accepted a peer")
	}
}

func TestAnotherKindOfServerIsNotTakenForANode(t *testing.T) {
	dial := pipeTo(t, func(conn net.Conn) {
		_, _ = NewInbox(conn).Receive()
		_, _ = io.WriteString(conn, "HTTP/1.1 400 Bad Request\r\n\r\n")
	})
	if _, err := Open(t.Context(), dial, "peer", Hello{}); err == nil || !strings.Contains(err.Error(), "as a rangekv node does") {
		t.Errorf("got %v", err)
	}
}
