package admin

import (
	"context"

	"github.com/rangekv/rangekv/kv"
)

// CreateKeyspace makes a keyspace unless it exists, and reports whether it did.
func (a Admin) CreateKeyspace(ctx context.Context, spec kv.KeyspaceSpec) (created bool, err error) {
	if err := spec.Check(); err != nil {
		return false, err
	}
	reply, err := a.Session.Do(ctx, kv.Request{Op: kv.OpCreateKeyspace, Value: kv.JSON(spec)})
	return reply.Number == 1, err
}

// DropKeyspace deletes a keyspace and all its keys.
func (a Admin) DropKeyspace(ctx context.Context, name string) error {
	// The cluster cannot tell a mistyped name from a retry.
	keyspace, err := a.FreshKeyspace(ctx, name)
	if err != nil {
		return err
	}
	if _, err := a.Session.Do(ctx, kv.Request{Op: kv.OpDropKeyspace, Value: kv.JSON(kv.KeyspaceSpec{Name: name})}); err != nil {
		return err
	}
	return a.awaitCatalog(ctx, func(catalog *kv.Catalog) bool { return catalog.Keyspace(keyspace.ID) == nil })
}

// FreshKeyspace returns a keyspace as it is now.
func (a Admin) FreshKeyspace(ctx context.Context, name string) (*kv.Keyspace, error) {
	catalog, err := a.Session.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	return catalog.KeyspaceNamed(name)
}

// AlterKeyspace changes what can be changed of a keyspace.
func (a Admin) AlterKeyspace(ctx context.Context, change kv.KeyspaceChange) error {
	_, err := a.Session.Do(ctx, kv.Request{Op: kv.OpAlterKeyspace, Value: kv.JSON(change)})
	return err
}
