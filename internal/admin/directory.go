package admin

import (
	"context"
	"slices"

	"github.com/rangekv/rangekv/kv"
)

func (a Admin) routeOf(ctx context.Context, id kv.RangeID) (kv.Route, error) {
	directory, err := a.Directory(ctx)
	if err != nil {
		return kv.Route{}, err
	}
	i := slices.IndexFunc(directory, func(r kv.Route) bool { return r.ID == id })
	if i < 0 {
		return kv.Route{}, kv.Errorf(kv.Invalid, "there is no range %d: 'rangekv ranges --all' lists them", id)
	}
	return directory[i], nil
}

// Locate returns the range that holds a user key, as its leader describes it.
func (a Admin) Locate(ctx context.Context, keyspace *kv.Keyspace, key string) (kv.Route, error) {
	reply, err := a.Session.Do(ctx, kv.Request{Op: kv.OpLocate, Key: keyspace.Key(key)})
	if err != nil {
		return kv.Route{}, err
	}
	return reply.Routes[0], nil
}

// Directory returns every range that the system range knows, in key order.
func (a Admin) Directory(ctx context.Context) ([]kv.Route, error) {
	var directory []kv.Route
	for from := kv.SystemKeyspace.Key(""); from != ""; {
		reply, err := a.Session.Do(ctx, kv.Request{Op: kv.OpLookup, Key: from})
		if err != nil {
			return nil, err
		}
		directory, from = append(directory, reply.Routes...), reply.Resume
	}
	return directory, nil
}
