package gateway

import (
	"cmp"
	"context"
	"iter"
	"net/http"

	"github.com/rangekv/rangekv/internal/access"
	"github.com/rangekv/rangekv/internal/auth"
	"github.com/rangekv/rangekv/internal/route"
	"github.com/rangekv/rangekv/internal/session"
	"github.com/rangekv/rangekv/internal/watch"
	"github.com/rangekv/rangekv/kv"
)

// Config is what a gateway needs of its node. Only Gate, Hosts and Draining are optional.
type Config struct {
	Session *session.Session
	// Ready returns why the node cannot serve, or nil. It is called concurrently.
	Ready   func() error
	Metrics http.Handler
	// Console serves / and all under /console/.
	Console http.Handler
	// Gate, unless nil, makes everything but the health checks need a token.
	Gate *auth.Gate
	// Hosts are the names that HTTP callers may use for the node, besides
	// localhost and IP addresses. A port after a name is ignored.
	Hosts []string
	// Draining ends when the node begins to stop, and so do watches.
	Draining context.Context
}

// cluster carries out requests that name keyspaces and keys as users do.
type cluster struct {
	session  *session.Session
	draining context.Context
	secured  bool
}

func newCluster(config Config) cluster {
	return cluster{session: config.Session, draining: cmp.Or(config.Draining, context.Background()), secured: config.Gate != nil}
}

// do takes an idempotency key, or none.
func (c cluster) do(ctx context.Context, keyspace, key, once string, request kv.Request) (kv.Reply, error) {
	request.Key = key
	reply := c.in(ctx).Point(&access.Point{Keyspace: keyspace, Request: request, Once: once})
	return reply, reply.Err()
}

// selection is the keys that a user asked to scan.
type selection struct {
	keyspace string
	kv.Selection
}

// scan yields the pages of one snapshot, each with its revision. The scan needs no Region.
func (c cluster) scan(ctx context.Context, keys selection, after string, scan route.Scan) iter.Seq2[access.Page, error] {
	scan.Stamped, scan.Prefix = true, keys.Prefix
	return c.in(ctx).Scan(access.Listing{Keyspace: keys.keyspace, Keys: keys.Selection, After: after, Scan: scan})
}

func (c cluster) watch(ctx context.Context, keys selection, after kv.Revision) iter.Seq2[watch.Batch, error] {
	return func(yield func(watch.Batch, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(c.draining, cancel)()
		for batch, err := range c.in(ctx).Watch(keys.keyspace, keys.Selection, after) {
			if err != nil && c.draining.Err() != nil {
				err = kv.Errorf(kv.Unavailable, "this node is stopping: resume the watch on another")
			}
			if err = cmp.Or(revocation(ctx), err); !yield(batch, err) || err != nil {
				return
			}
		}
	}
}

func (c cluster) snapshots(ctx context.Context) session.Snapshots {
	return session.Snapshots{Caller: c.in(ctx), Pass: passOf(ctx)}
}

// increment returns the request for one. If it is quiet, its reply need not have the counter's value.
func increment(delta int64, quiet bool) kv.Request {
	if quiet {
		return kv.Request{Op: kv.OpIncr, Flags: kv.KeysOnly, Delta: delta}
	}
	return kv.Request{Op: kv.OpIncr, Delta: delta}
}
