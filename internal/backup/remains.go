package backup

import (
	"context"
	"crypto/rand"
	"io"
	"iter"
	"slices"

	"github.com/rangekv/rangekv/internal/salvage"
	"github.com/rangekv/rangekv/kv"
)

// TakeRemains adds a full backup of a lost cluster to a directory. With fill, the keys of spans
// that no survivor has come from the newest backup there. If it fails, the directory is as it was.
func TakeRemains(ctx context.Context, remains *salvage.Remains, path string, fill bool, progress Progress) (summary Summary, _ error) {
	dir, lock, err := claim(path)
	if err != nil {
		return summary, err
	}
	defer lock.Close()
	if err := dir.checkCluster(remains.Catalog.Cluster); err != nil {
		return summary, err
	}
	var earlier chain
	if fill {
		if earlier, err = dir.openEarlier(); err != nil {
			return summary, err
		}
		defer earlier.close()
	}
	header := describe(remains.Catalog, remains.Revision, remains.Routes())
	if header.Number, header.ID, header.Salvaged = dir.newest()+1, rand.Text(), true; fill {
		header.Revision = max(header.Revision, earlier.header().Revision)
	}
	err = dir.add(name{header.Number, Full}, func(to io.Writer) (err error) {
		summary, err = writeRemains(ctx, to, header, remains, earlier, progress)
		return err
	})
	return summary, err
}

// openEarlier returns the chain of the newest backup that was taken while the cluster ran.
// One from an earlier attempt at recovery may lack the very spans that are to be filled.
func (d *directory) openEarlier() (chain, error) {
	for _, n := range slices.Backward(d.backups) {
		c, err := d.openChain(n.number)
		if err != nil || !c.header().Salvaged {
			return c, err
		}
		c.close()
	}
	return nil, kv.Errorf(kv.Invalid, "%s holds no backup to fill lost spans from", d.path)
}

func writeRemains(ctx context.Context, to io.Writer, header Header, remains *salvage.Remains, earlier chain, progress Progress) (Summary, error) {
	w, err := newWriter(to, header)
	if err != nil {
		return Summary{}, err
	}
	for _, kept := range header.Keyspaces {
		keyspace, err := remains.Catalog.KeyspaceNamed(kept.Name)
		if err != nil {
			return Summary{}, err
		}
		count := progress.begin("reading " + kept.Name)
		err = join(earlier.rows(ctx, kept.Name), until(ctx, remains.Rows(keyspace)), func(old, row kv.Row) error {
			if count(); row.Key == "" {
				if remains.Covers(keyspace.Key(old.Key)) {
					return nil // it has been deleted since
				}
				row = old
			}
			return w.record(kept.Name, kv.Row{}, row)
		})
		if err != nil {
			return Summary{}, err
		}
	}
	if err := earlier.drain(ctx); err != nil {
		return Summary{}, err
	}
	return w.finish()
}

// until yields rows, or an error once ctx has ended.
func until(ctx context.Context, rows iter.Seq[kv.Row]) iter.Seq2[kv.Row, error] {
	return func(yield func(kv.Row, error) bool) {
		for row := range rows {
			if ctx.Err() != nil {
				yield(kv.Row{}, errInterrupted)
				return
			}
			if !yield(row, nil) {
				return
			}
		}
	}
}
