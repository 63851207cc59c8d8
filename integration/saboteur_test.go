package integration

import (
	"math/rand/v2"
	"time"

	"github.com/rangekv/rangekv/integration/cluster"
	"github.com/rangekv/rangekv/kv"
)

// saboteur injects faults into a cluster whose nodes are each behind a proxy.
type saboteur struct {
	f      *fixture
	random *rand.Rand
	links  map[*cluster.Node]*proxy
	ids    map[*cluster.Node]kv.NodeID
	// deck is the faults still to come before any repeats.
	deck   []fault
	counts map[string]int
	// longest bounds how long a fault lasts.
	longest time.Duration
}

// fault harms a victim, calls meanwhile, and undoes the harm.
type fault struct {
	name   string
	inject func(s *saboteur, victim *cluster.Node, meanwhile func())
}

// overlapping are the faults that may strike while another lasts.
var overlapping = []fault{
	{"kill -9", func(s *saboteur, victim *cluster.Node, meanwhile func()) {
		must(s.f.t, victim.Err())
		victim.Kill()
		meanwhile()
		must(s.f.t, victim.Restart(s.f.ctx))
	}},
	{"SIGSTOP", func(s *saboteur, victim *cluster.Node, meanwhile func()) {
		must(s.f.t, victim.Pause())
		meanwhile()
		must(s.f.t, victim.Resume())
	}},
	{"isolation", func(s *saboteur, victim *cluster.Node, meanwhile func()) {
		s.sever(victim, s.f.except(victim), true, true, meanwhile)
	}},
	{"one-way cut", func(s *saboteur, victim *cluster.Node, meanwhile func()) {
		inward := s.random.IntN(2) == 0
		s.sever(victim, s.f.except(victim), inward, !inward, meanwhile)
	}},
	{"partial cut", func(s *saboteur, victim *cluster.Node, meanwhile func()) {
		peers := shuffled(s.random, s.f.except(victim))
		s.sever(victim, peers[:1+s.random.IntN(len(peers)-1)], true, true, meanwhile)
	}},
}

var allFaults = append([]fault{{"rolling restart", func(s *saboteur, _ *cluster.Node, _ func()) {
	for _, node := range shuffled(s.random, s.f.Nodes) {
		must(s.f.t, node.Terminate(s.f.ctx))
		s.f.restart(node)
	}
}}}, overlapping...)

// foundWithSaboteur founds the cluster behind proxies.
func (f *fixture) foundWithSaboteur(random *rand.Rand, longest time.Duration) *saboteur {
	f.t.Helper()
	s := &saboteur{
		f: f, random: random, longest: longest,
		links: map[*cluster.Node]*proxy{}, ids: map[*cluster.Node]kv.NodeID{}, counts: map[string]int{},
	}
	for _, node := range f.Nodes {
		s.links[node] = startProxy(f.t, node.Addr, unthrottled)
		f.reflag(node, "--advertise", s.links[node].addr)
	}
	f.found()
	for _, node := range f.Nodes {
		s.ids[node] = f.idOf(node)
	}
	return s
}

// strike injects the next fault, at times with a second on another node, and undoes both.
func (s *saboteur) strike() {
	if len(s.deck) == 0 {
		s.deck = shuffled(s.random, allFaults)
	}
	next, victims := s.deck[0], shuffled(s.random, s.f.Nodes)
	s.deck = s.deck[1:]
	hold := func() { time.Sleep(time.Duration(s.random.Int64N(int64(s.longest)))) }
	s.counts[next.name]++
	next.inject(s, victims[0], func() {
		if s.random.IntN(3) > 0 {
			hold()
			return
		}
		second := pick(s.random, overlapping)
		s.counts[second.name]++
		second.inject(s, victims[1], hold)
	})
	s.wantAllRunning()
}

func (s *saboteur) wantAllRunning() {
	for _, node := range s.f.Nodes {
		must(s.f.t, node.Err())
	}
}

// sever cuts a victim's links with some peers. Clients still reach it, so it
// has every chance to serve them something stale.
func (s *saboteur) sever(victim *cluster.Node, peers []*cluster.Node, inward, outward bool, meanwhile func()) {
	set := func(c cut) {
		for _, peer := range peers {
			if inward {
				s.links[victim].setCut(s.ids[peer], c)
			}
			if outward {
				s.links[peer].setCut(s.ids[victim], c)
			}
		}
	}
	set(pick(s.random, []cut{silent, resetting}))
	meanwhile()
	set(intact)
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

func shuffled[T any](random *rand.Rand, items []T) (out []T) {
	for _, i := range random.Perm(len(items)) {
		out = append(out, items[i])
	}
	return out
}
