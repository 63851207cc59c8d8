package admin

import (
	"cmp"
	"context"
	"fmt"

	"github.com/rangekv/rangekv/kv"
)

// CreateIndex makes an index unless it exists, reports whether it did, and returns once it
// is built. If ctx ends first, the cluster carries on. One that cannot be built is dropped.
func (a Admin) CreateIndex(ctx context.Context, spec kv.IndexSpec, progress func(kv.Index)) (created bool, err error) {
	if err := spec.Check(); err != nil {
		return false, err
	}
	reply, err := a.Session.Do(ctx, kv.Request{Op: kv.OpCreateIndex, Value: kv.JSON(spec)})
	if err != nil {
		return false, err
	}
	var x *kv.Index
	var gone error
	err = a.awaitCatalog(ctx, func(catalog *kv.Catalog) bool {
		if x, gone = indexOf(catalog, spec); gone == nil {
			progress(*x)
		}
		return gone != nil || x.State == kv.IndexReady || x.State == kv.IndexFailed
	})
	if err = cmp.Or(err, gone); err == nil && x.State == kv.IndexFailed {
		err = cmp.Or(a.DropIndex(ctx, spec), kv.Errorf(kv.Duplicate, "the index was not created: %s", x.Failure))
	}
	return reply.Number == 1, err
}

func indexOf(catalog *kv.Catalog, spec kv.IndexSpec) (*kv.Index, error) {
	keyspace, err := catalog.KeyspaceNamed(spec.Keyspace)
	if err != nil {
		return nil, err
	}
	return keyspace.Index(spec.Name)
}

// DropIndex removes the index with a spec's names, and returns once it is gone.
func (a Admin) DropIndex(ctx context.Context, spec kv.IndexSpec) error {
	catalog, err := a.Session.Catalog(ctx)
	if err != nil {
		return err
	}
	// The cluster cannot tell a mistyped name from a retry.
	doomed, err := indexOf(catalog, spec)
	if err == nil {
		_, err = a.Session.Do(ctx, kv.Request{Op: kv.OpDropIndex, Value: kv.JSON(spec)})
	}
	if err != nil {
		return err
	}
	return a.awaitCatalog(ctx, func(catalog *kv.Catalog) bool {
		x, gone := indexOf(catalog, spec)
		return gone != nil || x.ID != doomed.ID
	})
}

// checkIndexes compares each global index that is ready with its rows.
func (a Admin) checkIndexes(ctx context.Context, catalog *kv.Catalog) (faults []string) {
	for _, keyspace := range catalog.Keyspaces {
		for _, x := range keyspace.Indexes {
			if x.Local || x.State != kv.IndexReady || keyspace.Dropped {
				continue
			}
			fault := func(format string, args ...any) {
				faults = append(faults, fmt.Sprintf("the index %s of %s ", x.Name, keyspace.Name)+fmt.Sprintf(format, args...))
			}
			missing, extra, err := a.Session.In(ctx).Verify(&keyspace, &x)
			if err != nil {
				fault("could not be checked: %v", err)
			}
			if missing.Count > 0 {
				fault("lacks %d rows, such as %.80q", missing.Count, missing.First)
			}
			if extra.Count > 0 && !a.awaitsScrub(ctx, &keyspace, &x) {
				fault("has %d entries that no row has, such as one for %.80q", extra.Count, extra.First)
			}
		}
	}
	return faults
}

// awaitsScrub reports whether rows may have expired or been erased since an index was scrubbed.
func (a Admin) awaitsScrub(ctx context.Context, keyspace *kv.Keyspace, x *kv.Index) bool {
	survey, err := a.Survey(ctx)
	for _, r := range survey.Ranges {
		if kv.KeyspaceOf(r.Span.Start) == keyspace.ID && x.NeedsScrub(r.Orphaned) {
			return true
		}
	}
	return err != nil
}
