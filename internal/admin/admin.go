package admin

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/rangekv/rangekv/internal/session"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rpc"
)

const (
	// parallelism bounds the ranges that one command works on at a time.
	parallelism = 32
	pollEvery   = 20 * time.Millisecond
)

// Admin administers the cluster behind a session.
type Admin struct {
	Session *session.Session
}

// Init is Found, for nodes that need no credentials.
func Init(ctx context.Context, addrs []string, spec kv.InitSpec) (created bool, err error) {
	s, err := session.New(addrs, session.Options{})
	if err != nil {
		return false, err
	}
	defer s.Close()
	return Admin{s}.Found(ctx, addrs, spec)
}

// Found founds a cluster at the first address that answers, unless that node or
// its peers have one, and reports whether it did. It waits for nodes that are
// still starting, and returns once the cluster serves, or ctx ends.
func (a Admin) Found(ctx context.Context, addrs []string, spec kv.InitSpec) (created bool, err error) {
	var reply kv.Reply
	var cause error
	for turn := 0; ; turn++ {
		reply, err = rpc.Ask(ctx, a.Session.Dialer(), addrs[turn%len(addrs)], kv.Request{Op: kv.OpInit, Value: kv.JSON(spec)})
		if kv.CodeOf(err) != kv.Unavailable {
			break
		}
		// A dial can see the deadline pass before ctx does, and would hide the node's reason.
		if deadline, ok := ctx.Deadline(); cause == nil || ctx.Err() == nil && (!ok || time.Now().Before(deadline)) {
			cause = err
		}
		if pause(ctx) != nil {
			return false, kv.Errorf(kv.Unavailable, "%v", cause)
		}
	}
	if err != nil {
		return false, err
	}
	created = reply.Number == 1
	return created, a.awaitReplicas(ctx, created)
}

// awaitReplicas returns once every range has a leader and, with all, every
// replica. An older cluster may rightly lack one.
func (a Admin) awaitReplicas(ctx context.Context, all bool) error {
	for {
		survey, err := a.Survey(ctx)
		if err == nil && !slices.ContainsFunc(survey.Ranges, func(r Range) bool {
			return r.Leader == 0 || all && len(r.Reports) < len(r.Replicas)
		}) {
			return nil
		}
		if pause(ctx) != nil {
			return kv.Errorf(kv.UnknownOutcome, "the cluster exists, but does not serve yet, since some of its nodes are down or starting")
		}
	}
}

func pause(ctx context.Context) error { return pauseFor(ctx, pollEvery) }

func pauseFor(ctx context.Context, wait time.Duration) error {
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// CreateKeyspace makes a keyspace unless it exists, and reports whether it did.
func (a Admin) CreateKeyspace(ctx context.Context, spec kv.KeyspaceSpec) (created bool, err error) {
	if err := spec.Check(); err != nil {
		return false, err
	}
	reply, err := a.Session.Do(ctx, kv.Request{Op: kv.OpCreateKeyspace, Value: kv.JSON(spec)})
	return reply.Number == 1, err
}

// DropKeyspace deletes a keyspace and all its keys.
func (a Admin) DropKeyspace(ctx context.Context, name string) error {
	// The cluster cannot tell a mistyped name from a retry.
	keyspace, err := a.FreshKeyspace(ctx, name)
	if err != nil {
		return err
	}
	if _, err := a.Session.Do(ctx, kv.Request{Op: kv.OpDropKeyspace, Value: kv.JSON(kv.KeyspaceSpec{Name: name})}); err != nil {
		return err
	}
	return a.awaitCatalog(ctx, func(catalog *kv.Catalog) bool { return catalog.Keyspace(keyspace.ID) == nil })
}

// FreshKeyspace returns a keyspace as it is now.
func (a Admin) FreshKeyspace(ctx context.Context, name string) (*kv.Keyspace, error) {
	catalog, err := a.Session.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	return catalog.KeyspaceNamed(name)
}

// awaitCatalog returns once a change that the cluster has begun is done.
func (a Admin) awaitCatalog(ctx context.Context, done func(*kv.Catalog) bool) error {
	for {
		catalog, err := a.Session.Catalog(ctx)
		if err == nil && done(catalog) {
			return nil
		}
		if err = cmp.Or(err, pause(ctx)); err != nil {
			return kv.Errorf(kv.UnknownOutcome, "stopped waiting, but the cluster carries on: %v", err)
		}
	}
}

// AlterKeyspace changes what can be changed of a keyspace.
func (a Admin) AlterKeyspace(ctx context.Context, change kv.KeyspaceChange) error {
	_, err := a.Session.Do(ctx, kv.Request{Op: kv.OpAlterKeyspace, Value: kv.JSON(change)})
	return err
}

// Configure changes a setting.
func (a Admin) Configure(ctx context.Context, name, value string) error {
	_, err := a.Session.Do(ctx, kv.Request{Op: kv.OpConfigure, Value: kv.JSON(kv.Setting{Name: name, Value: value})})
	return err
}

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
