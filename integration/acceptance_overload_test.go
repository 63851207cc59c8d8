//go:build acceptance

package integration

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/rangekv/rangekv/client"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rpc"
)

const (
	memoryMiB = 256
	// residentLimitMiB allows for the program itself, and for garbage.
	residentLimitMiB = memoryMiB * 3 / 2
)

func startSmall(t *testing.T) *fixture {
	t.Helper()
	f := startFlagged(t, 3, "--memory", fmt.Sprint(memoryMiB, "MiB"))
	f.configure("rebalance.paused=true", "history=1s")
	return f
}

func overloadSpan() time.Duration { return scaled(10 * time.Second) }

// peakResident returns the most MiB that any node was seen to have, until done.
func (f *fixture) peakResident(done func() bool) (peak float64) {
	f.t.Helper()
	f.await("the measurement to end", func() bool {
		time.Sleep(100 * time.Millisecond) // a scrape is work for what is being measured
		for _, node := range f.Nodes {
			peak = max(peak, f.metric("process_resident_memory_bytes", node)/mebibyte)
		}
		return done()
	})
	return peak
}

func elapsed(span time.Duration) func() bool {
	started := time.Now()
	return func() bool { return time.Since(started) > span }
}

// press has callers put values, and returns how many succeeded in a second.
func (f *fixture) press(clients []*client.Client, callers int, value []byte) (rate float64) {
	f.t.Helper()
	puts := f.startLoad(callers, 0, func(caller int) error {
		_, err := clients[caller%len(clients)].Put(f.ctx, numbered("key", caller%64), value)
		return err
	})
	puts.advance(int64(callers))
	before, started := puts.done.Load(), time.Now()
	resident := f.peakResident(elapsed(overloadSpan()))
	rate = float64(puts.done.Load()-before) / time.Since(started).Seconds()
	puts.stop()
	atMost(f.t, fmt.Sprintf("%d callers put %.0f values a second; resident MiB", callers, rate), resident, residentLimitMiB)
	return rate
}

// overload compares enough callers to saturate the cluster with ten times as many.
func (f *fixture) overload(enough, valueBytes int) {
	f.t.Helper()
	var clients []*client.Client
	for range 8 {
		clients = append(clients, f.dial(f.Addrs()))
	}
	value := noise(valueBytes)
	peak := f.press(clients, enough, value)
	atMost(f.t, "percent of throughput lost", 100*(1-f.press(clients, 10*enough, value)/peak), 20)
}

func TestAcceptanceTenTimesTooManyCallers(t *testing.T) { startSmall(t).overload(4096, 256) }

func TestAcceptanceLargeValuesPastTheQueueBudgetAreRefusedAndRetried(t *testing.T) {
	f := startSmall(t)
	f.overload(32, 512<<10)
	refusals := f.metric("rangekv_overload_refusals_total", f.Nodes...)
	if t.Logf("refusals, all retried: %.0f", refusals); refusals == 0 {
		t.Error("the budget was never passed")
	}
}

func TestAcceptanceReadersThatNeverRead(t *testing.T) {
	const keys, streams, scans, gets = 64, 8, 32, 2000
	f, value := startSmall(t), noise(mebibyte)
	for i := range keys {
		f.put(numbered("key", i), string(value))
	}
	leader, route := f.leaderOf("key000"), f.locate(kv.DefaultKeyspace, "key000")
	for range scans {
		response := f.request(leader, http.MethodGet, "/v1/scan/default", nil)
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			t.Fatalf("a scan got %s", response.Status)
		}
	}
	atMost(t, fmt.Sprintf("resident MiB with %d HTTP scans unread", scans), f.peakResident(elapsed(overloadSpan())), residentLimitMiB)

	get := kv.Request{Op: kv.OpGet, Range: route.ID, Epoch: route.Epoch, Key: kv.DefaultKeyspace.Key("key000")}
	for range streams {
		conn, err := rpc.Open(f.ctx, rpc.DialTCP, leader.Addr, rpc.Hello{Channel: rpc.ClientChannel})
		must(t, err)
		defer conn.Close()
		out := rpc.NewOutbox(rpc.InOrder)
		for range gets {
			out.Send(get.Append)
		}
		out.Close()
		must(t, out.Drain(conn))
	}
	// Each stream has a backlog of its own, outside the node's budget.
	atMost(t, fmt.Sprintf("resident MiB with %d streams unread too, each owed %d MiB", streams, gets),
		f.peakResident(elapsed(overloadSpan())), residentLimitMiB+streams*rpc.MaxQueuedBytes/mebibyte)
	if f.metric("rangekv_overload_refusals_total", leader) == 0 {
		t.Error("no get was refused")
	}
	f.wantValue(f.client, "key000", string(value))
}

func TestAcceptanceAFollowerFarBehind(t *testing.T) {
	const ranges = 64
	f, value := startSmall(t), noise(64<<10)
	for i := range ranges {
		f.split(numbered("key", i))
	}
	all, behind := f.Nodes, f.except(f.oracle())[0]
	must(t, behind.Pause())
	puts := f.startLoad(ranges, 0, func(caller int) error {
		_, err := f.client.Put(f.ctx, numbered("key", caller), value)
		return err
	})
	missed := scaled(4 * memoryMiB)
	f.Nodes = f.except(behind) // a paused node cannot be scraped
	defer func() { f.Nodes = all }()
	resident := f.peakResident(func() bool { return puts.failed.Err() != nil || int(puts.done.Load())*len(value) > missed*mebibyte })
	puts.stop()
	atMost(t, fmt.Sprintf("resident MiB while a follower misses %d MiB", missed), resident, residentLimitMiB)

	f.Nodes = all
	must(t, behind.Resume())
	resumed := time.Now()
	checked, finish := context.WithCancelCause(f.ctx)
	go func() {
		// A check fails at once while the node is still taken to be down.
		finish(behind.Await(f.ctx, func(ctx context.Context) error {
			_, err := f.Run(ctx, nil, "check", "--timeout", patience.String())
			return err
		}))
	}()
	atMost(t, "resident MiB while it catches up", f.peakResident(func() bool { return checked.Err() != nil }), residentLimitMiB)
	if err := context.Cause(checked); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	within(t, "until the replicas were equal", time.Since(resumed), time.Minute)
}
