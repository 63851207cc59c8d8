package client

import (
	"context"

	"github.com/rangekv/rangekv/internal/session"
)

// Snapshot keeps a revision readable, with At, for longer than the history kept.
type Snapshot struct {
	Revision Revision
	release  func()
}

// Snapshot pins the present state of every keyspace, until it is closed or the client is.
func (c *Client) Snapshot(ctx context.Context) (*Snapshot, error) {
	revision, err := c.session.In(ctx).Now()
	if err != nil {
		return nil, session.WithCause(ctx, err)
	}
	return &Snapshot{Revision: revision, release: c.session.In(ctx).Pin(revision)}, nil
}

// Close lets the versions that only the snapshot needs be collected.
func (s *Snapshot) Close() { s.release() }
