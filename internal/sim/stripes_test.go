package sim

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rangekv/rangekv/internal/access"
	"github.com/rangekv/rangekv/kv"
)

const counterKey = "hits"

var countOne = access.Point{Op: kv.OpIncr, Key: counterKey, Delta: 1}

// count adds one to the counter, and returns what it has come to.
func (cl *Client) count() int64 {
	cl.cluster.t.Helper()
	reply := cl.point(countOne)
	cl.cluster.must(reply.Err())
	return reply.Number
}

func (cl *Client) counted() string {
	return string(cl.point(access.Point{Op: kv.OpGet, Key: counterKey}).Value)
}

func (cl *Client) stripe(stripes int) {
	cl.Call(func(c access.Caller) { cl.cluster.must(c.Stripe("", counterKey, stripes)) })
}

// stageStripes leaves the counter at 4: one in its own row, and one in each of three
// stripes. The counting client writes to those, and the stale one has not heard of them.
func stageStripes(t *testing.T) (c *Cluster, counting, stale *Client) {
	t.Helper()
	c, stale = stage(t, 2)
	counting = c.NewClient()
	counting.stripe(3)
	for i := range int64(4) {
		expect(c, "the count", counting.count(), i+1)
	}
	expect(c, "the counter's own row", counting.Get(counterKey), "1")
	expect(c, "the stripes that the stale client knows of", stale.router.Catalog().Keyspace(kv.DefaultKeyspace).Stripes, 0)
	return c, counting, stale
}

func TestAWriterWithAStaleCatalogReplacesACountersStripesToo(t *testing.T) {
	for name, write := range map[string]struct {
		do   func(*Client) error
		left int64
	}{
		"a put": {func(cl *Client) error {
			reply := cl.point(pointPut(counterKey, "100"))
			return reply.Err()
		}, 100},
		"a delete": {func(cl *Client) error {
			reply := cl.point(access.Point{Op: kv.OpDelete, Key: counterKey})
			return reply.Err()
		}, 0},
		"a transaction": {func(cl *Client) error { return cl.apply("", putOperation(counterKey, "100")) }, 100},
		"an erasure": {func(cl *Client) error {
			return cl.apply("", kv.Operation{Op: kv.OpErase, Keys: kv.Selection{Prefix: "h"}})
		}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			c, counting, stale := stageStripes(t)
			c.must(write.do(stale))
			// A stripe that was left behind would swallow this.
			expect(c, "the next count", counting.count(), write.left+1)
		})
	}
}

func TestAConditionOnAStripedCounterHeedsItsStripes(t *testing.T) {
	c, counting, stale := stageStripes(t)
	reset := pointPut(counterKey, "0")
	reset.Flags, reset.Revision = kv.IfRevision, stale.Do(kv.Request{Op: kv.OpGet, Key: Key(counterKey)}).Revision
	refusal := stale.point(reset)
	c.wantCode(refusal, kv.ConditionFailed)
	expect(c, "the counter", counting.counted(), "4")
	reset.Revision = refusal.Revision
	c.wantCode(stale.point(reset), kv.OK)
	expect(c, "the counter", counting.counted(), "0")
}

func TestATransactionThatReadAStripedCounterConflictsWithAnIncrement(t *testing.T) {
	c, counting, reader := stageStripes(t)
	read, counted, done := false, false, false
	reader.Spawn(func(caller access.Caller) {
		_, err := caller.Transact(func(tx *access.Tx) error {
			row, err := tx.Get("", counterKey)
			c.must(err)
			for read = true; !counted; {
				caller.Pause(time.Millisecond)
			}
			return tx.Write("", putOperation("copy", string(row.Value)))
		})
		c.must(err)
		done = true
	})
	c.RunUntil("it has read", func() bool { return read })
	counting.count()
	counted = true
	c.RunUntil("it has committed", func() bool { return done })
	expect(c, "the copy", reader.Get("copy"), "5")
}

func TestRestripingLosesNoIncrement(t *testing.T) {
	c, counting, _ := stageStripes(t)
	total, restriped := 4, false
	c.race(4, func(i int, caller access.Caller) {
		for ; i > 0 && !restriped; total++ {
			c.wantCode(caller.Point(new(countOne)), kv.OK)
		}
		if i == 0 {
			for _, stripes := range []int{5, 2, 1, 4} {
				caller.Pause(10 * time.Millisecond)
				c.must(caller.Stripe("", counterKey, stripes))
			}
			restriped = true
		}
	})
	expect(c, "the counter", counting.counted(), fmt.Sprint(total))
}

func TestARepeatedIncrementOfAStripedCounterAppliesOnce(t *testing.T) {
	c, counting, _ := stageStripes(t)
	once := countOne
	once.Once = "only"
	for range 3 {
		expect(c, "the count", counting.point(once).Number, 5)
	}
	expect(c, "the counter", counting.counted(), "5")
}

func TestAStripedIncrementWhoseSumCannotBeReadIsNotReportedAsFailed(t *testing.T) {
	c, counting, other := stageStripes(t)
	counting.Timeout = 300 * time.Millisecond
	counting.DropReplies(func(_ kv.NodeID, reply kv.Reply) bool { return reply.Code == kv.OK && len(reply.Value) > 0 })
	c.wantCode(counting.point(countOne), kv.UnknownOutcome)
	expect(c, "the counter", other.counted(), "5")
}

func TestAWatchTellsEveryCountOfACounterThatIsStripedUnderIt(t *testing.T) {
	c, client := stage(t, 2)
	var told []string
	var through kv.Revision
	c.NewClient().Spawn(func(caller access.Caller) {
		for batch, err := range caller.Watch("", kv.Selection{Prefix: counterKey}, 0) {
			c.must(err)
			for _, change := range batch.Changes {
				told = append(told, string(change.Value))
			}
			through = batch.Through
		}
	})
	c.RunUntil("the watch has begun", func() bool { return through != 0 })
	for _, stripes := range []int{1, 2, 4, 1} {
		client.stripe(stripes)
		for range 3 {
			client.count()
		}
	}
	last := client.revision()
	c.RunUntil("the watch has caught up", func() bool { return through >= last })
	// A change of stripes tells the same count again.
	expect(c, "the counts", strings.Join(slices.Compact(told), " "), "1 2 3 4 5 6 7 8 9 10 11 12")
}
