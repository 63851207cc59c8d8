package admin

import (
	"cmp"
	"context"
	"time"

	"github.com/rangekv/rangekv/internal/session"
	"github.com/rangekv/rangekv/kv"
)

const (
	// parallelism bounds the ranges that one command works on at a time.
	parallelism = 32
	pollEvery   = 20 * time.Millisecond
)

// Admin administers the cluster behind a session.
type Admin struct {
	Session *session.Session
}

// awaitCatalog returns once a change that the cluster has begun is done.
func (a Admin) awaitCatalog(ctx context.Context, done func(*kv.Catalog) bool) error {
	for {
		catalog, err := a.Session.Catalog(ctx)
		if err == nil && done(catalog) {
			return nil
		}
		if err = cmp.Or(err, session.Pause(ctx, pollEvery)); err != nil {
			return kv.Errorf(kv.UnknownOutcome, "stopped waiting, but the cluster carries on: %v", err)
		}
	}
}

// Configure changes a setting.
func (a Admin) Configure(ctx context.Context, name, value string) error {
	_, err := a.Session.Do(ctx, kv.Request{Op: kv.OpConfigure, Value: kv.JSON(kv.Setting{Name: name, Value: value})})
	return err
}
