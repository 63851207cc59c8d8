package backup

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/kv"
)

// maxAttempts bounds how often a backup begins, while keyspaces are dropped from under it.
const maxAttempts = 3

// TakeOptions qualify a backup.
type TakeOptions struct {
	// Full makes it rest on no other.
	Full     bool
	Progress Progress
}

// taker adds one backup to a claimed directory.
type taker struct {
	TakeOptions
	admin admin.Admin
	dir   *directory
}

// Take adds a backup to a directory, which it makes if there is none. The first is full, and
// so is one that follows a long chain. If it fails, the backups that were there are as they were.
func Take(ctx context.Context, a admin.Admin, path string, options TakeOptions) (Summary, error) {
	dir, lock, err := claim(path)
	if err != nil {
		return Summary{}, err
	}
	defer lock.Close()
	t := taker{TakeOptions: options, admin: a, dir: dir}
	for attempt := 1; ; attempt++ {
		catalog, at, err := snapshot(a.Session.In(ctx))
		if err != nil {
			return Summary{}, err
		}
		summary, err := t.take(ctx, catalog, at)
		switch {
		case err == nil || kv.CodeOf(err) == kv.UnknownOutcome:
			return summary, err
		case ctx.Err() != nil:
			err = kv.ErrInterrupted
		case errors.As(err, new(unusable)):
			err = fmt.Errorf("%w; --full takes a backup that rests on no other", err)
		case !t.lostKeyspace(ctx, catalog):
		case attempt < maxAttempts:
			// To leave the keyspace out would record a state that never was.
			continue
		default:
			err = kv.Errorf(kv.Refused, "keyspaces were dropped during each of %d attempts", maxAttempts)
		}
		return Summary{}, fmt.Errorf("no backup was made: %w", err)
	}
}

// lostKeyspace reports whether a keyspace of a catalog is known to have been dropped since.
func (t *taker) lostKeyspace(ctx context.Context, catalog *kv.Catalog) bool {
	now, err := t.admin.Session.In(ctx).Refresh()
	return err == nil && slices.ContainsFunc(slices.Collect(maps.Keys(shapeOf(catalog))), func(id kv.KeyspaceID) bool { return now.Keyspace(id) == nil })
}

func (t *taker) take(ctx context.Context, catalog *kv.Catalog, at kv.Revision) (summary Summary, _ error) {
	if names := catalog.Restoring(); len(names) > 0 {
		return summary, kv.Errorf(kv.Refused, "the restore of the keyspace %s is unfinished: let it finish, run it again, "+
			"or keep what is there with 'rangekv keyspace set %[1]s --restored'", names[0])
	}
	defer t.admin.Session.In(ctx).Pin(at)()
	base, err := t.openBase(catalog.Cluster)
	if err != nil {
		return summary, err
	}
	defer base.close()
	routes, err := t.admin.Directory(ctx)
	if err != nil {
		return summary, err
	}
	header := describe(catalog, at, routes)
	if header.Number, header.ID = t.dir.newest()+1, rand.Text(); len(base) > 0 {
		header.Base = base.header().ID
	}
	err = t.dir.add(name{header.Number, header.Kind()}, func(to io.Writer) (err error) {
		summary, err = t.write(ctx, to, header, catalog, base)
		return err
	})
	return summary, err
}

// openBase returns the chain that the backup is to rest on, which is empty if it is to be full.
func (t *taker) openBase(cluster string) (chain, error) {
	if err := t.dir.checkCluster(cluster); err != nil {
		return nil, err
	}
	if t.Full || len(t.dir.chainOf(t.dir.newest())) >= maxChain {
		return nil, nil
	}
	return t.dir.openChain(t.dir.newest())
}

// checkCluster refuses a directory of another cluster's backups.
func (d *directory) checkCluster(cluster string) error {
	// The newest that can be read says whose directory this is.
	for _, n := range slices.Backward(d.backups) {
		if f, err := d.open(n); err == nil {
			if f.close(); f.summary.Cluster != cluster {
				return kv.Errorf(kv.Invalid, "%s holds backups of the cluster %.80q, and this is %q: use another directory",
					d.path, f.summary.Cluster, cluster)
			}
			break
		}
	}
	return nil
}

func (t *taker) write(ctx context.Context, to io.Writer, header Header, catalog *kv.Catalog, base chain) (Summary, error) {
	w, err := newWriter(to, header)
	if err != nil {
		return Summary{}, err
	}
	for _, kept := range header.Keyspaces {
		keyspace, err := catalog.KeyspaceNamed(kept.Name)
		if err != nil {
			return Summary{}, err
		}
		count := t.Progress.begin("reading " + kept.Name)
		err = join(base.rows(ctx, kept.Name), t.admin.Session.In(ctx).Rows(keyspace, header.Revision), func(old, row kv.Row) error {
			count()
			return w.record(kept.Name, old, row)
		})
		if err != nil {
			return Summary{}, err
		}
	}
	if err := base.drain(ctx); err != nil {
		return Summary{}, err
	}
	return w.finish()
}
