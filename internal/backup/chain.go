package backup

import (
	"context"
	"io"
	"slices"

	"github.com/rangekv/rangekv/kv"
)

// maxChain bounds the files of a chain, all of which are read at once.
const maxChain = 32

// chain is a full backup and the incremental ones after it, open to be read once.
type chain []*file

// cursor returns the next row of a keyspace, or io.EOF. A row keeps its whole block in memory.
type cursor func() (kv.Row, error)

// chainOf returns the names of a backup and of those that it rests on, as far back as they are there.
func (d *directory) chainOf(number int) []name {
	last := slices.IndexFunc(d.backups, func(n name) bool { return n.number == number })
	first := max(last, 0)
	for first > 0 && d.backups[first].kind == Incremental && d.backups[first-1].number == d.backups[first].number-1 {
		first--
	}
	return d.backups[first : last+1]
}

// openChain returns the chain of a backup, or with zero an empty one.
func (d *directory) openChain(number int) (c chain, _ error) {
	names := d.chainOf(number)
	if len(names) == 0 && number != 0 {
		return nil, kv.Errorf(kv.Invalid, "%s has no backup %d: 'rangekv backup verify' lists those that it has", d.path, number)
	}
	for _, n := range names {
		f, err := d.open(n)
		if err == nil {
			err = f.checkBase(c.header())
			c = append(c, f)
		}
		if err != nil {
			c.close()
			return nil, err
		}
	}
	return c, nil
}

// header returns that of the last backup, or nil.
func (c chain) header() *Header {
	if len(c) == 0 {
		return nil
	}
	return &c[len(c)-1].summary.Header
}

func (c chain) close() {
	for _, f := range c {
		f.close()
	}
}

// rows returns those of a keyspace, as of the last backup. Keyspaces must be asked for in order of name.
func (c chain) rows(ctx context.Context, keyspace string) cursor {
	// A backup that lacks the keyspace ends all that those before it have of it.
	first := len(c)
	for first > 0 && c[first-1].summary.keyspace(keyspace) != nil {
		first--
	}
	return func() (kv.Row, error) {
		for {
			if e, err := c[first:].pop(ctx, keyspace); err != nil || !e.deleted {
				return e.Row, err
			}
		}
	}
}

// pop passes the lowest key that any file has left of a keyspace, and returns its latest entry.
func (c chain) pop(ctx context.Context, keyspace string) (lowest entry, _ error) {
	within := func(f *file) bool { return !f.ended && f.keyspace == keyspace }
	for _, f := range c {
		if err := f.skipWhile(ctx, func(other string) bool { return other < keyspace }); err != nil {
			return entry{}, err
		}
		if within(f) && (lowest.Key == "" || f.head.Key <= lowest.Key) {
			lowest = f.head
		}
	}
	if lowest.Key == "" {
		return entry{}, io.EOF
	}
	for _, f := range c {
		if within(f) && f.head.Key == lowest.Key {
			if err := f.next(ctx); err != nil {
				return entry{}, err
			}
		}
	}
	return lowest, nil
}

// drain reads the rest of every file. Until it has, the chain may yet turn out to be damaged.
func (c chain) drain(ctx context.Context) error {
	for _, f := range c {
		if err := f.drain(ctx); err != nil {
			return err
		}
	}
	return nil
}
