package integration

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rangekv/rangekv/client"
	"github.com/rangekv/rangekv/internal/history"
	"github.com/rangekv/rangekv/kv"
)

const (
	roundGroups, roundCallers, exactCounters = 3, 6, 4
	// thinkTime keeps a long run light enough to share a machine.
	thinkTime = 25 * time.Millisecond
	// callTimeout is shorter than the longest faults, so that some writes are left in doubt.
	callTimeout = 2 * time.Second
)

func TestEveryKindOfFaultAmidEveryKindOfChange(t *testing.T) {
	t.Parallel()
	runFaults(t, 10*time.Second, 1500*time.Millisecond, rand.Uint64())
}

// faultRun checks a history for each fault, on keys of its own, so that the
// checker's time and memory do not grow with the run.
type faultRun struct {
	*saboteur
	clients []*client.Client
	round   atomic.Int64
	totals  history.Counts
	// settled has, by prefix, the groups of rounds that left no write in doubt.
	settled map[string][][]kv.Row
}

// runFaults goes on past the span until every kind of fault and change has
// happened. The seed decides the choices, but not how the processes interleave.
func runFaults(t *testing.T, span, longestFault time.Duration, seed uint64) {
	t.Logf("seed %d", seed)
	f := startNodesFor(t, 5, span+patience)
	run := &faultRun{saboteur: f.foundWithSaboteur(rand.New(rand.NewPCG(seed, 0)), longestFault), settled: map[string][][]kv.Row{}}
	// The longer faults then start repairs, which the node's return interrupts.
	f.configure("node.dead_after=3s", "history=30s")
	run.clients = []*client.Client{f.client, f.dial(f.Addrs()), f.dial(f.Addrs())}
	ballast, closeBank := f.fillSmall(2), f.startBank(run.clients[1])

	var counts [exactCounters]int64
	counting := f.startLoad(exactCounters, 2*thinkTime, func(i int) error {
		counts[i]++
		return wantCount(f.ctx, run.clients[i%len(run.clients)], numbered("count", i), counts[i])
	})
	changes := &reshaper{
		f: f, random: rand.New(rand.NewPCG(seed, 1)), nodes: slices.Sorted(maps.Values(run.ids)),
		done: map[string]int{}, failed: map[string]int{},
		busyKey: func(random *rand.Rand) string {
			switch random.IntN(6) {
			case 0:
				return pick(random, ballast.keys)
			case 2:
				return numbered(accountPrefix, random.IntN(accounts))
			case 1:
				return numbered("count", random.IntN(exactCounters))
			}
			return run.prefix() + history.Key(random.IntN(roundGroups), random.IntN(history.GroupKeys))
		},
	}
	reshaping := f.startLoad(1, 4*thinkTime, func(int) error { return changes.step() })

	started := time.Now()
	defer func() {
		done, failed := changes.counts()
		t.Logf("%v, %d rounds; operations: %+v; exact increments: %d", time.Since(started).Round(time.Second),
			run.round.Load(), run.totals, counting.done.Load())
		t.Logf("faults: %v", run.counts)
		t.Logf("changes: %v; refused or interrupted: %v", done, failed)
	}()
	for unfinished := true; unfinished; {
		run.playRound()
		counting.advance(exactCounters)
		reshaping.advance(1)
		done, _ := changes.counts()
		unfinished = time.Since(started) < span || len(run.counts) < len(allFaults) || len(done) < len(changeKinds)
	}
	reshaping.stop()
	counting.stop()
	closeBank()

	for i, count := range counts {
		f.wantValue(f.client, numbered("count", i), fmt.Sprint(count))
	}
	for prefix, want := range run.settled {
		if got := run.readGroups(new(history.History), prefix); !reflect.DeepEqual(got, want) {
			t.Errorf("the keys under %s were left as %v, and are now %v", prefix, want, got)
		}
	}
	ballast.audit()
	run.wantAllRunning()
}

func (run *faultRun) prefix() string { return fmt.Sprintf("round%06d/", run.round.Load()) }

func (run *faultRun) playRound() {
	f := run.f
	run.round.Add(1)
	prefix, h := run.prefix(), new(history.History)
	run.splitAGroup(prefix)
	callers := make([]history.Caller, roundCallers)
	for i := range callers {
		callers[i] = history.Caller{ID: i, Groups: roundGroups, TxnShare: txnShare, Rand: rand.New(rand.NewPCG(run.random.Uint64(), 0))}
	}
	l := f.startLoad(roundCallers, thinkTime, func(i int) error {
		ctx, cancel := context.WithTimeout(f.ctx, callTimeout)
		defer cancel()
		// The checker judges errors too.
		out, _ := record(ctx, h, i, run.clients[i%len(run.clients)], prefix, callers[i].Next())
		callers[i].Saw(out)
		return nil
	})
	l.advance(10 * roundCallers)
	run.strike()
	l.advance(10 * roundCallers)
	healed := h.Counts().Transactions
	f.await("transactions to succeed after the fault", func() bool { return h.Counts().Transactions >= healed+roundCallers })
	l.stop()

	groups := run.readGroups(h, prefix)
	if err := h.Check(time.Minute); err != nil {
		f.t.Fatalf("under %s: %v", prefix, err)
	}
	counts := h.Counts()
	if counts.Unknown == 0 {
		run.settled[prefix] = groups
	}
	run.totals.Known += counts.Known
	run.totals.Unknown += counts.Unknown
	run.totals.Failed += counts.Failed
	run.totals.Transactions += counts.Transactions
}

// splitAGroup makes sure that some of a round's transactions cross ranges. It tries again if another change is in the way.
func (run *faultRun) splitAGroup(prefix string) {
	f, key := run.f, prefix+history.Key(run.random.IntN(roundGroups), 1+run.random.IntN(history.GroupKeys-1))
	f.await("a split within a group", func() bool { return f.admin.Split(f.ctx, kv.Default, key) == nil })
}

// readGroups ends a history with a read of every key, so that no loss goes unseen.
func (run *faultRun) readGroups(h *history.History, prefix string) (groups [][]kv.Row) {
	f := run.f
	for group := range roundGroups {
		out, err := record(f.ctx, h, roundCallers, f.client, prefix, history.Input{Op: kv.OpScan, Group: group})
		must(f.t, err)
		groups = append(groups, out.Rows)
	}
	return groups
}
