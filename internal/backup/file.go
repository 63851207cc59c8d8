package backup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/rangekv/rangekv/kv"
)

// unusable is the error of a backup that is damaged, or out of its place.
type unusable struct{ error }

func (u unusable) Unwrap() error { return u.error }

// file is an open backup, whose errors name it.
type file struct {
	*reader
	handle *os.File
}

// open returns a backup whose header agrees with its name.
func (d *directory) open(n name) (*file, error) {
	handle, err := os.Open(filepath.Join(d.path, n.String()))
	if err != nil {
		return nil, badPath(err)
	}
	f := &file{handle: handle}
	if f.reader, err = newReader(handle); err == nil && f.name() != n {
		err = flaw("it was written as " + f.name().String())
	}
	if err != nil {
		f.close()
		return nil, f.blame(err)
	}
	return f, nil
}

func (f *file) close() { _ = f.handle.Close() } // it was only read

func (f *file) name() name { return name{f.summary.Number, f.summary.Kind()} }

func (f *file) blame(err error) error {
	if _, flawed := errors.AsType[flaw](err); flawed {
		return unusable{kv.Errorf(kv.Invalid, "%s cannot be used: %v", f.handle.Name(), err)}
	}
	return err
}

// checkBase refuses an incremental backup that was not taken on top of the one before it. That may be nil.
func (f *file) checkBase(base *Header) error {
	switch h := &f.summary.Header; {
	case h.Base == "":
		return nil
	case base == nil || base.Number != h.Number-1:
		return f.blame(flaw(fmt.Sprintf("it rests on backup %d, which is missing", h.Number-1)))
	case base.ID != h.Base:
		return f.blame(flaw(fmt.Sprintf("it rests on another backup %d than the one that is there", base.Number)))
	}
	return nil
}

// skipWhile passes entries for as long as a condition holds of their keyspace.
func (f *file) skipWhile(ctx context.Context, holds func(keyspace string) bool) error {
	for !f.ended && holds(f.keyspace) {
		if err := f.next(ctx); err != nil {
			return err
		}
	}
	return nil
}

// drain reads the rest, after which the summary is whole.
func (f *file) drain(ctx context.Context) error {
	return f.skipWhile(ctx, func(string) bool { return true })
}

func (f *file) next(ctx context.Context) error {
	if ctx.Err() != nil {
		return kv.ErrInterrupted
	}
	return f.blame(f.advance())
}
