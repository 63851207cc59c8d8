package backup

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/kv"
)

// RestoreOptions qualify a restore.
type RestoreOptions struct {
	// Number is that of the backup. Zero is the newest that is finished.
	Number int
	// Keyspace, unless empty, is the only one to restore. As, unless empty, is then the name to give it.
	Keyspace, As string
	// Replace lets the restore delete all that is in the keyspaces that it restores.
	Replace  bool
	Progress Progress
}

// Restored is what came of a restore.
type Restored struct {
	Number    int
	Revision  kv.Revision
	Keyspaces int
	// Expired counts the keys that were left out, since their time had come.
	Keys, Expired int64
	// Notes say what else is not as it was.
	Notes []string
}

// restorer carries out one restore.
type restorer struct {
	RestoreOptions
	admin   admin.Admin
	dir     *directory
	header  *Header
	targets []*target
	result  Restored
}

// Restore puts a backup into a cluster. It writes nothing until it has read the whole chain, and found nothing
// in the way. Its keyspaces are marked as Restoring until all are whole, and if it stops it can be run again.
func Restore(ctx context.Context, a admin.Admin, path string, options RestoreOptions) (Restored, error) {
	dir, err := listFinished(path)
	if err != nil {
		return Restored{}, err
	}
	r := restorer{RestoreOptions: options, admin: a, dir: dir}
	if r.Number == 0 {
		r.Number, r.result.Notes = dir.newest(), dir.notes()
	}
	if err := r.inspect(ctx); err != nil {
		return Restored{}, err
	}
	catalog, err := wholeCatalog(a.Session.In(ctx))
	if err != nil {
		return Restored{}, err
	}
	for _, t := range r.targets {
		t.existing, _ = catalog.KeyspaceNamed(t.name) // or nil
	}
	if !r.Replace {
		err = r.admit(ctx)
	}
	if err == nil {
		err = r.succeed(ctx, catalog.Cluster)
	}
	if err == nil {
		err = r.markExisting(ctx)
	}
	if err != nil {
		return Restored{}, err
	}
	if err := r.write(ctx, catalog.Settings); err != nil {
		if ctx.Err() != nil {
			err = kv.ErrInterrupted
		}
		return Restored{}, kv.Errorf(kv.UnknownOutcome, "the restore is unfinished, and can be run again: %v", err)
	}
	if r.header.Salvaged {
		r.note("backup %d is what was left of a lost cluster, so it lacks whatever 'rangekv recover' listed", r.Number)
	}
	r.result.Number, r.result.Revision, r.result.Keyspaces = r.Number, r.header.Revision, len(r.targets)
	return r.result, nil
}

// inspect chooses the targets, and reads every byte of the chain.
func (r *restorer) inspect(ctx context.Context) error {
	c, err := r.openChain()
	if err != nil {
		return err
	}
	defer c.close()
	r.header = c.header()
	if r.targets, err = r.choose(r.header); err != nil {
		return err
	}
	for _, t := range r.targets {
		count, next := r.Progress.begin("verifying "+t.Name), c.rows(ctx, t.Name)
		for row, err := next(); !errors.Is(err, io.EOF); row, err = next() {
			if count(); err != nil {
				return err
			}
			t.bytes += int64(len(row.Key) + len(row.Value))
		}
	}
	return c.drain(ctx)
}

func (r *restorer) openChain() (chain, error) {
	c, err := r.dir.openChain(r.Number)
	if err == nil && r.header != nil && c.header().ID != r.header.ID {
		c.close()
		return nil, kv.Errorf(kv.Invalid, "backup %d has been replaced since it was verified", r.Number)
	}
	return c, err
}

func (r *restorer) note(format string, args ...any) {
	r.result.Notes = append(r.result.Notes, fmt.Sprintf(format, args...))
}

func (r *restorer) markExisting(ctx context.Context) error {
	for _, t := range r.targets {
		if t.existing != nil {
			if err := r.admin.AlterKeyspace(ctx, kv.KeyspaceChange{Name: t.name, Restoring: &r.header.ID}); err != nil {
				return err
			}
		}
	}
	return nil
}

// write takes each step for all the keyspaces before the next. Any may be repeated.
func (r *restorer) write(ctx context.Context, settings kv.Settings) error {
	c, err := r.openChain()
	if err != nil {
		return err
	}
	defer c.close()
	if err := r.configure(ctx, settings); err != nil {
		return err
	}
	load := func(ctx context.Context, t *target) error { return r.load(ctx, t, c.rows(ctx, t.Name)) }
	// Indexes come after the rows, each of which would otherwise be a transaction.
	for _, step := range []func(context.Context, *target) error{r.create, r.lay, load, r.index, r.release} {
		for _, t := range r.targets {
			if err := step(ctx, t); err != nil {
				return fmt.Errorf("in the keyspace %s: %w", t.name, err)
			}
		}
	}
	return nil
}

// configure brings back the backup's settings, but for those that the cluster has been given.
func (r *restorer) configure(ctx context.Context, present kv.Settings) error {
	if r.Keyspace != "" {
		return nil
	}
	for _, setting := range r.header.Settings {
		has, err := present.Get(setting.Name)
		unset, _ := kv.DefaultSettings().Get(setting.Name)
		switch {
		case has.Value == setting.Value:
		case has == unset:
			err = r.admin.Configure(ctx, setting.Name, setting.Value)
		default:
			r.note("%s stays at this cluster's %s, though it was %s", setting.Name, has.Value, setting.Value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// create makes the keyspace, after deleting what is there if that was asked for.
func (r *restorer) create(ctx context.Context, t *target) (err error) {
	r.Progress.begin("creating " + t.name)
	switch {
	case !r.Replace || t.existing == nil:
	case t.existing.ID == kv.DefaultKeyspace:
		err = r.empty(ctx, t.existing)
	default:
		err = r.admin.DropKeyspace(ctx, t.name)
	}
	if err == nil {
		spec := t.spec()
		spec.Restoring, spec.MaxFanout = r.header.ID, 0 // a budget would only break up the loader's batches
		_, err = r.admin.CreateKeyspace(ctx, spec)
	}
	return err
}

// empty deletes the indexes and keys of a keyspace that cannot be dropped.
func (r *restorer) empty(ctx context.Context, keyspace *kv.Keyspace) error {
	for _, index := range keyspace.Indexes {
		if err := r.admin.DropIndex(ctx, index.IndexSpec); err != nil {
			return err
		}
	}
	_, err := r.admin.Session.In(ctx).Write(kv.Txn{Steps: []kv.Step{kv.Step{Op: kv.OpErase}.Over(keyspace.Region("", ""))}})
	return err
}

// lay gives a keyspace its placements and boundaries while it is empty, so that no data need move.
func (r *restorer) lay(ctx context.Context, t *target) error {
	r.Progress.begin("splitting " + t.name)
	keyspace, err := r.admin.FreshKeyspace(ctx, t.name)
	if err != nil {
		return err
	}
	for _, placement := range t.Placements {
		err := r.admin.ChangePlacement(ctx, kv.PlacementChange{Keyspace: t.name, Placement: placement})
		if code := kv.CodeOf(err); code == kv.Invalid || code == kv.Refused {
			r.note("the prefix %.80q of %s is not placed: %v", placement.Prefix, t.name, err)
		} else if err != nil {
			return err
		}
	}
	keys := make([]string, len(t.Boundaries))
	for i, key := range t.Boundaries {
		keys[i] = string(key)
	}
	return r.admin.Split(ctx, keyspace, keys...)
}

func (r *restorer) index(ctx context.Context, t *target) error {
	for _, spec := range t.indexes() {
		step := fmt.Sprintf("building the index %s of %s", spec.Name, t.name)
		_, err := r.admin.CreateIndex(ctx, spec, func(index kv.Index) { r.Progress(step, index.Rows) })
		if r.header.Salvaged && kv.CodeOf(err) == kv.Duplicate {
			// Its ranges were of different ages. The keys matter more.
			r.note("the index %s of %s is left out: %v", spec.Name, t.name, err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// release takes the mark off a keyspace, and gives it the backup's budget and history. One that
// was salvaged in the middle of a restore is not whole, and so gets that restore's mark back.
func (r *restorer) release(ctx context.Context, t *target) error {
	if t.Restoring != "" {
		r.note("%s was being restored when its cluster was lost, and is still marked so: run that restore again", t.name)
	}
	return r.admin.AlterKeyspace(ctx, kv.KeyspaceChange{Name: t.name, MaxFanout: &t.MaxFanout, History: &t.History, Restoring: &t.Restoring})
}
