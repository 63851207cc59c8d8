package client_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rangekv/rangekv/client"
	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/internal/devcluster"
	"github.com/rangekv/rangekv/internal/session"
	"github.com/rangekv/rangekv/kv"
)

// patience bounds a wait. Only a test that is failing comes near it.
const patience = 2 * time.Minute

// addrs are those of the cluster that the tests and examples share.
var addrs []string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "rangekv-client")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	cluster, err := devcluster.Start(context.Background(), devcluster.Config{Dir: dir, Nodes: 3})
	if err != nil {
		log.Panic(err)
	}
	addrs = cluster.Addrs()
	m.Run()
	if err := cluster.Stop(); err != nil {
		log.Panic(err)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func dial(t *testing.T, addrs []string) *client.Client {
	t.Helper()
	c, err := client.Dial(t.Context(), addrs, client.Timeout(patience))
	must(t, err)
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func operator(t *testing.T, addrs []string) admin.Admin {
	t.Helper()
	s, err := session.New(addrs, session.Options{Timeout: patience})
	must(t, err)
	t.Cleanup(s.Close)
	return admin.Admin{Session: s}
}

var keyspaces atomic.Int64

// newKeyspace returns the name of an empty keyspace, split at the boundaries.
func newKeyspace(t *testing.T, boundaries ...string) string {
	t.Helper()
	a, name := operator(t, addrs), fmt.Sprint("test", keyspaces.Add(1))
	_, err := a.CreateKeyspace(t.Context(), kv.KeyspaceSpec{Name: name, Scheme: kv.RangeScheme})
	must(t, err)
	keyspace, err := a.FreshKeyspace(t.Context(), name)
	must(t, err)
	must(t, a.Split(t.Context(), keyspace, boundaries...))
	return name
}

// fresh returns a client of an empty keyspace, split at the boundaries.
func fresh(t *testing.T, boundaries ...string) *client.Client {
	t.Helper()
	return dial(t, addrs).Keyspace(newKeyspace(t, boundaries...))
}

func put(t *testing.T, c *client.Client, key, value string) client.Revision {
	t.Helper()
	revision, err := c.Put(t.Context(), key, []byte(value))
	must(t, err)
	return revision
}

func wantValue(t *testing.T, c *client.Client, key, want string, options ...client.ReadOption) {
	t.Helper()
	if item, err := c.Get(t.Context(), key, options...); err != nil || item.Key != key || string(item.Value) != want {
		t.Errorf("getting %.40q gave %.40q=%.40q, %v; want %.40q", key, item.Key, item.Value, err, want)
	}
}

var sentinels = []error{
	client.ErrNotFound, client.ErrConditionFailed, client.ErrUnknownOutcome, client.ErrUnavailable,
	client.ErrOverloaded, client.ErrHistoryGone, client.ErrTooLarge, client.ErrInvalid,
	client.ErrNoKeyspace, client.ErrNotCounter, client.ErrOverflow,
	client.ErrNoIndex, client.ErrIndexNotReady, client.ErrDuplicate, client.ErrTooWide,
}

// wantError checks that err matches want and no other of the package's errors,
// and that it mentions each of the words.
func wantError(t *testing.T, err, want error, words ...string) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got %v, want %v", err, want)
		return
	}
	for _, other := range sentinels {
		if errors.Is(err, other) && !errors.Is(want, other) {
			t.Errorf("%v also matches %v", err, other)
		}
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("%q does not mention %q", err, word)
		}
	}
}

// errOf drops a call's result.
func errOf[T any](_ T, err error) error { return err }

// collect returns a scan's items as "key=value", separated by spaces.
func collect(scan iter.Seq2[client.Item, error]) (string, error) {
	var items []string
	var errs []error
	for item, err := range scan {
		if errs = append(errs, err); err == nil {
			items = append(items, item.Key+"="+string(item.Value))
		}
	}
	return strings.Join(items, " "), errors.Join(errs...)
}

func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
