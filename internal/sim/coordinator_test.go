package sim

import (
	"testing"
	"time"

	"github.com/rangekv/rangekv/internal/access"
	"github.com/rangekv/rangekv/internal/host"
	"github.com/rangekv/rangekv/internal/txn"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/replica/eval"
)

func TestACrashedCoordinatorBlocksAKeyForAtMostThreeSeconds(t *testing.T) {
	// Each crash leaves key locked, and returns what it is then to hold.
	crashes := map[string]func(*Client) string{
		"with its locks taken": func(client *Client) string {
			client.runUpToDecision(client.NewCommit(putStep(homeKey, "new"), putStep(key, "new")))
			return "old"
		},
		"with its commit decided": func(client *Client) string {
			client.complete(client.NewCommit(putStep(homeKey, "new"), putStep(key, "new")))
			return "new"
		},
		"having just said that it is alive": func(client *Client) string {
			commit := client.NewCommit(putStep(homeKey, "new"), putStep(key, "new"))
			client.runUpToDecision(commit)
			client.complete(new(commit.Voucher()))
			return "old"
		},
		"guarding against starvation": func(client *Client) string {
			ids := uint64(0)
			newID := func() kv.TxnID { ids++; return kv.TxnID{Client: 1, Seq: ids} }
			guard, _ := txn.NewGuard(txn.Env{RangeEnd: client.router.RangeEnd, NewID: newID}, []kv.Step{{Key: Key(homeKey)}, {Key: Key(key)}})
			client.complete(guard)
			client.cluster.must(guard.Err)
			return "old"
		},
	}
	// A read returns what it found. A write puts what is wanted, and returns what the other key holds.
	uses := map[string]func(client *Client, want string) string{
		"a get": func(client *Client, _ string) string { return client.Get(key) },
		"a scan": func(client *Client, _ string) string {
			return string(client.Scan(access.Listing{})[1].Value)
		},
		"a put": func(client *Client, want string) string {
			client.Put(key, want)
			return client.Get(homeKey)
		},
		"a transaction": func(client *Client, want string) string {
			client.Call(func(c access.Caller) {
				_, err := c.Apply(access.Batch{Operations: []kv.Operation{
					{Op: kv.OpPut, Key: "banana"}, {Op: kv.OpPut, Key: key, Value: []byte(want)},
				}})
				client.cluster.must(err)
			})
			return client.Get(homeKey)
		},
	}
	for when, crash := range crashes {
		for what, use := range uses {
			t.Run(what+" after a crash "+when, func(t *testing.T) {
				c, coordinator := stageTwoRanges(t)
				want := crash(coordinator)
				crashed := c.Now()
				expect(c, "the value", use(c.NewClient(), want), want)
				if blocked := c.Now() - crashed; blocked > 3*time.Second {
					t.Errorf("it was blocked for %v", blocked)
				}
			})
		}
	}
}

func TestALargeTransactionThatIsSlowIsNotTakenForAbandoned(t *testing.T) {
	c := New(t, Options{Settings: map[string]string{"rebalance.paused": "true"}})
	client := c.NewClient()
	var puts []kv.Operation
	for i, key := range []string{"a", "b", "c"} {
		client.Split(key)
		client.Lead(Key(key), kv.NodeID(1+i/2))
		puts = append(puts, kv.Operation{Op: kv.OpPut, Key: key, Value: make([]byte, 400<<10)})
	}
	state := func(key string) eval.State {
		status, _ := c.Node(1).Replica(kv.Point{Key: Key(key)})
		state, _ := c.Node(1).State(status.ID)
		return state
	}

	// The last part is slow to lock, while a reader waits for the one before.
	c.Node(2).Stall(host.ApplyLane)
	var committed kv.Revision
	client.Spawn(func(caller access.Caller) {
		outcome, err := caller.Apply(access.Batch{Operations: puts})
		c.must(err)
		committed = outcome.Revision
	})
	c.Run(100 * time.Millisecond)
	read := c.NewClient().Start(kv.Request{Op: kv.OpGet, Key: Key("b")})
	if c.Run(1700 * time.Millisecond); read.Done || state("b").Pending.Write == 0 || state("a").Pending.Decision != 0 {
		t.Fatalf("the read is done: %v; the lock is %+v, and the home has %+v", read.Done, state("b").Pending, state("a").Pending)
	}
	c.Node(2).Unstall()
	c.RunUntil("it has committed", func() bool { return committed != 0 && read.Done })
}

func TestANodeWhoseQueueIsFullStillHearsThatACoordinatorIsAlive(t *testing.T) {
	c, client := stageTwoRanges(t)
	commit := client.NewCommit(putStep(homeKey, "new"), putStep(key, "new"))
	client.runUpToDecision(commit)
	for id := range kv.NodeID(3) {
		c.Node(id + 1).Host.QueueBytes = 0
	}
	voucher := commit.Voucher()
	reply := client.Start(voucher.Next()[0]).Wait()
	c.must(reply.Err())
}
