package backup

import (
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"iter"
	"slices"

	"github.com/rangekv/rangekv/internal/salvage"
	"github.com/rangekv/rangekv/kv"
)

// TakeRemains adds a full backup of a lost cluster to a directory. With fill, the newest backup there gives
// the keys of spans that no survivor has, or has only from before it. If it fails, the directory is as it was.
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
		if h := earlier.header(); h.Revision > remains.Revision {
			// Their list of keyspaces may be out of date too.
			return summary, kv.Errorf(kv.Invalid, "backup %d is newer than all that these directories hold: "+
				"restore it as it is, with 'rangekv restore --backup %[1]d'", h.Number)
		}
	}
	header := describe(remains.Catalog, remains.Revision, remains.Routes())
	header.Number, header.ID, header.Salvaged = dir.newest()+1, rand.Text(), true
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
		count, backedUpAt := progress.begin("reading "+kept.Name), earlier.revisionOf(&kept)
		err = join(earlier.rows(ctx, kept.Name), until(ctx, remains.Rows(keyspace)), func(old, row kv.Row) error {
			// A striped counter's row may be newer than its range.
			if count(); row.Revision <= backedUpAt && !remains.Outranks(keyspace.Key(cmp.Or(row.Key, old.Key)), backedUpAt) {
				row = old
			}
			if row.Key == "" {
				return nil // the later of the two has it deleted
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

// revisionOf returns that of the chain's last backup if it has this very keyspace, and not one of the same name. Otherwise it is zero.
func (c chain) revisionOf(keyspace *Keyspace) kv.Revision {
	if h := c.header(); h != nil {
		if kept := h.keyspace(keyspace.Name); kept != nil && kept.ID == keyspace.ID {
			return h.Revision
		}
	}
	return 0
}

// until yields rows, or an error once ctx has ended.
func until(ctx context.Context, rows iter.Seq[kv.Row]) iter.Seq2[kv.Row, error] {
	return func(yield func(kv.Row, error) bool) {
		for row := range rows {
			if ctx.Err() != nil {
				yield(kv.Row{}, kv.ErrInterrupted)
				return
			}
			if !yield(row, nil) {
				return
			}
		}
	}
}
