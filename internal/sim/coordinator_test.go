package sim

import (
	"testing"
	"time"

	"github.com/rangekv/rangekv/internal/access"
	"github.com/rangekv/rangekv/internal/txn"
	"github.com/rangekv/rangekv/kv"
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
					{Step: kv.Step{Op: kv.OpPut, Key: "banana"}}, {Step: kv.Step{Op: kv.OpPut, Key: key, Value: []byte(want)}},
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
