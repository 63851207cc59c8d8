package integration

import (
	"crypto/rand"
	"maps"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/rangekv/rangekv/kv"
)

func TestFloodingSlowLinksCausesNoElection(t *testing.T) {
	t.Parallel()
	// A flood takes several leases to cross, so heartbeats that waited behind it would lapse.
	const values, bytesPerSecond = 4, kv.MaxValueBytes
	f := startNodes(t, 3)
	var links []*proxy
	direct := map[string]string{}
	for _, node := range f.Nodes {
		link := startProxy(t, node.Addr, bytesPerSecond)
		f.reflag(node, "--advertise", link.addr)
		links, direct[link.addr], direct[node.Addr] = append(links, link), node.Addr, node.Addr
	}
	f.found()
	// The range holds one key, so it cannot split, and keeps little log for a node that is down.
	f.configure("rebalance.paused=true", "range.max_bytes=9MiB")
	// The client bypasses the slow links, which would otherwise pace it.
	c := f.dial(f.Addrs(), reaching(direct))
	value := make([]byte, kv.MaxValueBytes)
	rand.Read(value)
	flood := func(values int) {
		t.Helper()
		var puts errgroup.Group
		for range values {
			puts.Go(func() error {
				_, err := c.Put(f.ctx, "key", value)
				return err
			})
		}
		must(t, puts.Wait())
	}
	resets := func() (n int64) {
		for _, link := range links {
			n += link.ended.Load()
		}
		return n
	}
	leader := f.oracle()
	f.lead("key", leader)
	behind := f.except(leader)[0]
	terms := f.terms()

	// A snapshot, with each version of the key, shares the link with a value.
	behind.Kill()
	f.await("the node to be missed", func() bool { return f.metric("rangekv_peers_up", leader) == 1 })
	flood(2)
	must(t, behind.Restart(f.ctx))
	flood(1)
	f.awaitSnapshot(behind)
	if sent := f.metric("rangekv_snapshot_sent_bytes_total", leader); sent > 4*kv.MaxValueBytes {
		t.Errorf("a snapshot of at most three values took %.0f bytes", sent)
	}

	resetsBefore := resets()
	flood(values)
	if n := resets() - resetsBefore; n != 0 {
		t.Errorf("%d connections were reset", n)
	}
	if now := f.terms(); !maps.Equal(now, terms) {
		t.Errorf("there was an election: the terms of the ranges went from %v to %v", terms, now)
	}
	f.wantValue(c, "key", string(value))
	f.check()
}

// terms returns each range's Raft term, which unlike a metric outlives a restart.
func (f *fixture) terms() map[kv.RangeID]uint64 {
	f.t.Helper()
	terms := map[kv.RangeID]uint64{}
	for _, r := range f.survey().Ranges {
		terms[r.ID] = r.Term
	}
	return terms
}
