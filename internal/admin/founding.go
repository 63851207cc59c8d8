package admin

import (
	"context"
	"slices"
	"time"

	"github.com/rangekv/rangekv/internal/session"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rpc"
)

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
		if session.Pause(ctx, pollEvery) != nil {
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
		if session.Pause(ctx, pollEvery) != nil {
			return kv.Errorf(kv.UnknownOutcome, "the cluster exists, but does not serve yet, since some of its nodes are down or starting")
		}
	}
}
