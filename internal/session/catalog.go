package session

import (
	"context"

	"github.com/rangekv/rangekv/kv"
)

// Ask sends a request, and decodes the JSON body of its reply.
func Ask[T any](ctx context.Context, s *Session, request kv.Request) (T, error) {
	reply, err := s.Do(ctx, request)
	if err != nil {
		var zero T
		return zero, err
	}
	return kv.ParseJSON[T](reply.Value)
}

// Connect returns once a node of an initialised cluster has answered.
func (s *Session) Connect(ctx context.Context) (*kv.Catalog, error) {
	catalog, err := Ask[kv.Catalog](ctx, s, kv.Request{Op: kv.OpTopology})
	if err != nil {
		return nil, err
	}
	s.In(ctx).Learn(&catalog)
	return &catalog, nil
}

// Catalog returns as much of the current catalog as the session's token may see.
func (s *Session) Catalog(ctx context.Context) (*kv.Catalog, error) {
	catalog, err := s.In(ctx).Refresh()
	return catalog, WithCause(ctx, err)
}

// Overview returns the whole of the current catalog, and the health of its nodes.
func (s *Session) Overview(ctx context.Context) (kv.Overview, error) {
	overview, err := s.In(ctx).Overview()
	if err != nil {
		return kv.Overview{}, WithCause(ctx, err)
	}
	if grant := overview.Catalog.Grant; grant != nil {
		return kv.Overview{}, grant.Lacks(kv.Administer)
	}
	return *overview, nil
}
