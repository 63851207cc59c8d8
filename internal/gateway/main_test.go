package gateway_test

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"sync/atomic"
	"testing"

	"github.com/rangekv/rangekv/internal/devcluster"
	"github.com/rangekv/rangekv/internal/gateway"
	"github.com/rangekv/rangekv/internal/session"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rpc"
)

// cluster is shared, so each test keeps to keys of its own.
var cluster *devcluster.Cluster

func TestMain(m *testing.M) {
	if err := runWithCluster(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runWithCluster(m *testing.M) error {
	dir, err := os.MkdirTemp("", "gateway")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if cluster, err = devcluster.Start(context.Background(), devcluster.Config{Dir: dir, Nodes: 3}); err != nil {
		return err
	}
	m.Run()
	return cluster.Stop()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newSession(t *testing.T, options session.Options) *session.Session {
	t.Helper()
	s, err := session.New(cluster.Addrs(), options)
	check(t, err)
	t.Cleanup(s.Close)
	return s
}

// configOver returns the configuration of a gateway that a test can break
// without harm to the nodes' own.
func configOver(s *session.Session) gateway.Config {
	return gateway.Config{Session: s, Ready: func() error { return nil }, Metrics: http.NotFoundHandler()}
}

func listen(t *testing.T) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	return listener
}

// store puts one value under each key.
func store(t *testing.T, value []byte, keys ...string) {
	t.Helper()
	s := newSession(t, session.Options{})
	for _, key := range keys {
		_, err := s.Do(t.Context(), kv.Request{Op: kv.OpPut, Key: kv.DefaultKeyspace.Key(key), Value: value})
		check(t, err)
	}
}

// storeAcrossRanges stores the keys prefix+"0" to prefix+"9", in two ranges.
func storeAcrossRanges(t *testing.T, prefix string, value []byte) (keys []string) {
	t.Helper()
	for i := range 10 {
		keys = append(keys, fmt.Sprint(prefix, i))
	}
	store(t, value, keys...)
	_, err := newSession(t, session.Options{}).Do(t.Context(), kv.Request{Op: kv.OpSplit, Key: kv.DefaultKeyspace.Key(keys[5])})
	check(t, err)
	return keys
}

var prefixes atomic.Int64

// freshPrefix returns a prefix that no key has, even when tests are repeated.
func freshPrefix() string { return fmt.Sprintf("test%d/", prefixes.Add(1)) }

// sessionLosing returns a session that closes as it sends marker, so that the
// write which holds it gets no answer.
func sessionLosing(t *testing.T, marker string) *session.Session {
	t.Helper()
	sent, markSent := context.WithCancel(t.Context())
	s := newSession(t, session.Options{Dial: func(ctx context.Context, addr string) (net.Conn, error) {
		conn, err := rpc.DialTCP(ctx, addr)
		return &losingConn{Conn: conn, marker: []byte(marker), onLoss: markSent}, err
	}})
	context.AfterFunc(sent, s.Close)
	return s
}

// losingConn drops the writes that contain a marker.
type losingConn struct {
	net.Conn
	marker []byte
	onLoss func()
}

func (c *losingConn) Write(b []byte) (int, error) {
	if bytes.Contains(b, c.marker) {
		c.onLoss()
		return len(b), nil
	}
	return c.Conn.Write(b)
}
