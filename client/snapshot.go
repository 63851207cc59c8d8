package client

import "context"

// Snapshot keeps a revision readable, with At, for longer than the history kept.
type Snapshot struct {
	Revision Revision
	release  func()
}

// Snapshot pins the present state of every keyspace, until it is closed or the client is.
func (c *Client) Snapshot(ctx context.Context) (*Snapshot, error) {
	revision, err := c.session.Now(ctx)
	if err != nil {
		return nil, err
	}
	return &Snapshot{Revision: revision, release: c.session.Pin(revision)}, nil
}

// Close lets the versions that only the snapshot needs be collected.
func (s *Snapshot) Close() { s.release() }
