package gateway

import (
	"context"
	"iter"
	"net/http"

	"github.com/rangekv/rangekv/internal/route"
	"github.com/rangekv/rangekv/internal/session"
	"github.com/rangekv/rangekv/kv"
)

// Config is what a gateway needs of its node. Only Hosts is optional.
type Config struct {
	Session *session.Session
	// Ready returns why the node cannot serve, or nil. It is called concurrently.
	Ready   func() error
	Metrics http.Handler
	// Hosts are the names that HTTP callers may use for the node, besides
	// localhost and IP addresses. A port after a name is ignored.
	Hosts []string
}

// cluster carries out requests that name keyspaces and keys as users do.
type cluster struct {
	session *session.Session
}

func (c cluster) do(ctx context.Context, keyspace, key string, request kv.Request) (kv.Reply, error) {
	id, err := c.session.Keyspace(ctx, keyspace)
	if err != nil {
		return kv.Reply{}, err
	}
	request.Key = id.Key(key)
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
		scan.Stamped = true
		c.session.Scan(ctx, scan)(yield)
	}
}

func (c cluster) span(ctx context.Context, keys selection) (kv.Span, error) {
	id, err := c.session.Keyspace(ctx, keys.keyspace)
	if err != nil {
		return kv.Span{}, err
	}
	return keys.Within(id)
}
