package backup

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/rangekv/rangekv/kv"
)

// target is a keyspace of the backup, and where it is to go.
type target struct {
	*Keyspace
	// name is what the cluster is to call it. existing is what has that name at the outset, or nil.
	name     string
	existing *kv.Keyspace
	// bytes are those of its keys and values.
	bytes int64
}

// choose returns the keyspaces that the options ask for.
func (o *RestoreOptions) choose(header *Header) (targets []*target, _ error) {
	if o.Keyspace == "" {
		for i := range header.Keyspaces {
			targets = append(targets, &target{Keyspace: &header.Keyspaces[i], name: header.Keyspaces[i].Name})
		}
		return targets, nil
	}
	t := &target{Keyspace: header.keyspace(o.Keyspace), name: o.Keyspace}
	if t.Keyspace == nil {
		return nil, kv.Errorf(kv.Invalid, "backup %d has no keyspace named %.80q", header.Number, o.Keyspace)
	}
	if o.As != "" {
		t.name = o.As
	}
	if t.name == kv.DefaultKeyspaceName && t.Scheme != kv.RangeScheme {
		return nil, kv.Errorf(kv.Invalid, "%s has the scheme %s, which the keyspace %s cannot take", t.Name, t.Scheme, t.name)
	}
	return []*target{t}, t.spec().Check()
}

func (t *target) spec() kv.KeyspaceSpec {
	spec := t.KeyspaceSpec
	spec.Name = t.name
	return spec
}

func (t *target) indexes() []kv.IndexSpec {
	specs := slices.Clone(t.Indexes)
	for i := range specs {
		specs[i].Keyspace = t.name
	}
	return specs
}

// admit refuses a restore that would overwrite anything, or mix the backup's keys with others. If an earlier
// run with this backup is unfinished, the keyspaces may hold what it wrote, and nothing else.
func (r *restorer) admit(ctx context.Context) error {
	caller := r.admin.Session.In(ctx)
	at, err := caller.Now()
	if err != nil {
		return err
	}
	defer caller.Pin(at)()
	resuming := slices.ContainsFunc(r.targets, func(t *target) bool { return t.existing != nil && t.existing.Restoring == r.header.ID })
	c, err := r.openChain()
	if err != nil {
		return err
	}
	defer c.close()
	for _, t := range r.targets {
		if t.existing == nil {
			continue
		}
		if t.existing.Restoring != "" && t.existing.Restoring != r.header.ID {
			return t.inTheWay("has an unfinished restore of another backup")
		}
		if err := t.checkShape(); err != nil {
			return err
		}
		allowed := c[:0]
		if resuming {
			allowed = c
		}
		if err := r.compare(t, allowed.rows(ctx, t.Name), caller.Rows(t.existing, at), at); err != nil {
			return err
		}
	}
	return nil
}

// compare refuses a keyspace that has any row but those allowed. One with no mark is in use,
// so it must have all of them or none: what it lacks may have been deleted.
func (r *restorer) compare(t *target, allowed cursor, present iter.Seq2[kv.Row, error], now kv.Revision) error {
	count, marked := r.Progress.begin("comparing "+t.name), t.existing.Restoring != ""
	var has, lacks bool
	return join(allowed, present, func(old, row kv.Row) error {
		count()
		has, lacks = has || row.Key != "", lacks || row.Key == "" && (old.Expires == 0 || old.Expires > now)
		switch foreign := row.Key != "" && !restoredFrom(row, old); {
		case marked && foreign:
			return t.inTheWay("has been written to since the restore began, at %.80q", row.Key)
		case !marked && (foreign || has && lacks):
			return t.inTheWay("has keys")
		}
		return nil
	})
}

func (t *target) checkShape() error {
	if !t.existing.SameScheme(t.KeyspaceSpec) {
		return t.inTheWay("has another scheme")
	}
	for _, index := range t.existing.Indexes {
		if !slices.Contains(t.indexes(), index.IndexSpec) {
			return t.inTheWay("has an index, %s, that is not as in the backup", index.Name)
		}
	}
	return nil
}

func (t *target) inTheWay(format string, args ...any) error {
	return kv.Errorf(kv.Invalid, "nothing was restored, since the cluster's keyspace %s %s: add --yes to delete all that is "+
		"in the keyspaces to be restored, or restore one beside it with --keyspace NAME --as NEW", t.name, fmt.Sprintf(format, args...))
}
