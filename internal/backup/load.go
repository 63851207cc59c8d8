package backup

import (
	"bytes"
	"context"
	"errors"
	"strings"

	"github.com/rangekv/rangekv/internal/access"
	"github.com/rangekv/rangekv/internal/loader"
	"github.com/rangekv/rangekv/kv"
)

var errLoadOver = errors.New("the loader wants no more rows")

// load writes the rows that a keyspace lacks. One that it has is from an earlier run, or else is a user's and stays.
func (r *restorer) load(ctx context.Context, t *target, rows cursor) error {
	count, caller := r.Progress.begin("loading "+t.name), r.admin.Session.In(ctx)
	keyspace, err := r.admin.FreshKeyspace(ctx, t.name)
	if err != nil {
		return err
	}
	at, err := caller.Now()
	if err != nil {
		return err
	}
	var usersKeys int64
	l := loader.New(r.admin.Session, loader.Options{Keyspace: t.name, Bytes: t.bytes, IfAbsent: true})
	err = l.Load(ctx, func(yield func(kv.Row, error) bool) {
		err := join(rows, caller.Rows(keyspace, at), func(row, present kv.Row) error {
			if row.Key == "" {
				return nil
			}
			switch count(); {
			case present.Key != "" && !restoredFrom(present, row):
				usersKeys++
			case present.Key == "" && row.Stripes == 0:
				// A copy lets the block go while the row is in flight.
				if row.Key, row.Value = strings.Clone(row.Key), bytes.Clone(row.Value); !yield(row, nil) {
					return errLoadOver
				}
			case row.Stripes == 0:
				r.result.Keys++
			default:
				r.result.Keys++
				return r.stripe(caller, t, row)
			}
			return nil
		})
		if err != nil && !errors.Is(err, errLoadOver) {
			yield(kv.Row{}, err)
		}
	})
	if stop, ok := errors.AsType[*loader.Stop](err); ok {
		return stop.Err // its lines are no file's
	}
	r.result.Keys, r.result.Expired = r.result.Keys+l.Rows.Load(), r.result.Expired+l.Expired.Load()
	if usersKeys += l.Present.Load(); usersKeys > 0 {
		r.note("%d of the keys of %s were written during the restore, and keep those values", usersKeys, t.name)
	}
	return err
}

// stripe writes a striped counter, unless it is there.
func (r *restorer) stripe(caller access.Caller, t *target, row kv.Row) error {
	reply := caller.Point(&access.Point{Keyspace: t.name, Op: kv.OpPut, Flags: kv.IfRevision, Key: row.Key, Value: row.Value})
	if reply.Code != kv.OK && reply.Code != kv.ConditionFailed {
		return reply.Err()
	}
	err := caller.Stripe(t.name, row.Key, int(row.Stripes))
	if kv.CodeOf(err) == kv.Overflow {
		r.note("%.80q of %s has its value, but no stripes: %v", row.Key, t.name, err)
		return nil
	}
	return err
}
