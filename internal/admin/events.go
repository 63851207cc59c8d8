package admin

import (
	"context"

	"github.com/rangekv/rangekv/internal/session"
	"github.com/rangekv/rangekv/kv"
)

// Events returns what the cluster has lately done and why, oldest first.
func (a Admin) Events(ctx context.Context) ([]kv.Event, error) {
	return session.Ask[[]kv.Event](ctx, a.Session, kv.Request{Op: kv.OpEvents})
}
