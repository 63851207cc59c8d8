package gateway

import (
	"cmp"
	"context"
	"iter"
	"net/http"

	"github.com/rangekv/rangekv/internal/route"
	"github.com/rangekv/rangekv/internal/session"
	"github.com/rangekv/rangekv/internal/watch"
	"github.com/rangekv/rangekv/kv"
)

// Config is what a gateway needs of its node. Only Hosts and Draining are optional.
type Config struct {
	Session *session.Session
	// Ready returns why the node cannot serve, or nil. It is called concurrently.
	Ready   func() error
	Metrics http.Handler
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
}

func newCluster(config Config) cluster {
	return cluster{session: config.Session, draining: cmp.Or(config.Draining, context.Background())}
}

// do takes an idempotency key, or none.
func (c cluster) do(ctx context.Context, keyspace, key, once string, request kv.Request) (kv.Reply, error) {
	id, err := c.session.Keyspace(ctx, keyspace)
	if err != nil {
		return kv.Reply{}, err
	}
	if request.Key = id.Key(key); once != "" {
		if err := request.MakeIdempotent(once); err != nil {
			return kv.Reply{}, err
		}
	}
	return c.session.Do(ctx, request)
}

// selection is the keys that a user asked to scan.
type selection struct {
	keyspace string
	kv.Selection
}

// scan yields the pages of one snapshot, each with its revision. The scan needs no Span.
func (c cluster) scan(ctx context.Context, keys selection, scan route.Scan) iter.Seq2[session.Page, error] {
	return func(yield func(session.Page, error) bool) {
		var err error
		if scan.Span, err = c.span(ctx, keys); err != nil {
			yield(session.Page{}, err)
			return
		}
		scan.Stamped, scan.Prefix = true, keys.Prefix
		c.session.Scan(ctx, scan)(yield)
	}
}

func (c cluster) watch(ctx context.Context, keys selection, after kv.Revision) iter.Seq2[watch.Batch, error] {
	return func(yield func(watch.Batch, error) bool) {
		span, err := c.span(ctx, keys)
		if err != nil {
			yield(watch.Batch{}, err)
			return
		}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(c.draining, cancel)()
		for batch, err := range c.session.Watch(ctx, span, after) {
			if err != nil && c.draining.Err() != nil {
				err = kv.Errorf(kv.Unavailable, "this node is stopping: resume the watch on another")
			}
			if !yield(batch, err) {
				return
			}
		}
	}
}

func (c cluster) span(ctx context.Context, keys selection) (kv.Span, error) {
	id, err := c.session.Keyspace(ctx, keys.keyspace)
	if err != nil {
		return kv.Span{}, err
	}
	return keys.Within(id)
}
