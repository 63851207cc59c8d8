package integration

import (
	"context"
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/rangekv/rangekv/client"
)

func TestCheckFailsWhileANodeIsDown(t *testing.T) {
	t.Parallel()
	f := startCluster(t)
	f.put("key", "value")
	f.check()
	down := f.except(f.oracle())[0]
	down.Kill()
	f.wantFailure(exitFault, "FAULT  each range has its replicas", "check")
	f.restart(down)
	f.check()
}

func TestWithoutAQuorumErrorsSayWhatMayHaveHappened(t *testing.T) {
	t.Parallel()
	f := startCluster(t)
	incr := func(ctx context.Context) error {
		_, err := f.client.Incr(ctx, "count", 1)
		return err
	}
	must(t, incr(f.ctx))
	// A frozen node's sockets take the write, and nobody says what became of it.
	for _, node := range f.Nodes {
		must(t, node.Pause())
	}
	f.wantError(client.ErrUnknownOutcome, incr)
	f.wantError(client.ErrUnavailable, func(ctx context.Context) error {
		_, err := f.client.Get(ctx, "count")
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%v does not match the context's error", err)
		}
		return err
	})

	for _, node := range f.Nodes {
		must(t, node.Resume())
	}
	if n, err := f.client.Incr(f.ctx, "count", 1); err != nil || n != 2 && n != 3 {
		t.Errorf("after one increment and one in doubt, the next gave %d, %v", n, err)
	}
}

func TestAFrozenLeaderIsReplacedAndServesNothingStale(t *testing.T) {
	t.Parallel()
	f := startCluster(t)
	f.put("key", "old")
	frozen := f.leaderOf("key")
	// This client can ask no other node.
	captive := f.dial([]string{frozen.Addr}, reaching(map[string]string{frozen.Addr: frozen.Addr}))
	f.wantValue(captive, "key", "old")
	must(t, frozen.Pause())
	f.put("key", "new")
	must(t, frozen.Resume())
	f.wantValue(captive, "key", "new")
}

func TestALeaderCutOffFromItsPeersIsReplaced(t *testing.T) {
	t.Parallel()
	f := startNodes(t, 3)
	s := f.foundWithSaboteur(rand.New(rand.NewPCG(rand.Uint64(), 0)), 0)
	f.put("key", "old")
	victim := f.leaderOf("key")
	peers := f.except(victim)
	s.sever(victim, peers, true, true, func() {
		f.await("each side to miss the other", func() bool {
			return f.metric("rangekv_peers_up", victim) == 0 && f.metric("rangekv_peers_up", peers...) == 2
		})
		f.put("key", "new")
		if f.leaderOf("key") == victim {
			t.Error("it still leads")
		}
	})
	f.lead("key", victim)
	f.wantValue(f.client, "key", "new")
	f.check()
}
