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

// createHashed creates a hash keyspace, and has the client learn of it.
func (cl *Client) createHashed(spec kv.KeyspaceSpec) (keyspace *kv.Keyspace) {
	cl.cluster.t.Helper()
	spec.Name, spec.Scheme = "hashed", kv.HashScheme
	cl.Do(kv.Request{Op: kv.OpCreateKeyspace, Value: kv.JSON(spec)})
	var err error
	cl.Call(func(c access.Caller) { keyspace, err = c.Keyspace(spec.Name) })
	cl.cluster.must(err)
	return keyspace
}

// putRows gives the keys "00", "01" and so on a value, and returns them.
func (cl *Client) putRows(keyspace *kv.Keyspace, rows int, value string) (keys []string) {
	for i := range rows {
		keys = append(keys, fmt.Sprintf("%02d", i))
		cl.Do(kv.Request{Op: kv.OpPut, Key: keyspace.Key(keys[i]), Value: []byte(value)})
	}
	return keys
}

func TestASlowBranchOfAScatterIsRetriedOnAnotherReplica(t *testing.T) {
	c, client := stage(t, 2)
	keyspace := client.createHashed(kv.KeyspaceSpec{Buckets: 3})
	for bucket := range 3 {
		client.Lead(keyspace.ID.PartitionKey(bucket, "0"), kv.NodeID(1+bucket))
	}
	c.Run(time.Second)
	// The followers have yet to hear that the last of these have committed.
	keys := client.putRows(keyspace, 12, "value")

	// The node still answers pings, so nothing but the page says that it is slow.
	withheld := 0
	client.DropReplies(func(from kv.NodeID, reply kv.Reply) bool {
		if from != 1 || reply.Code != kv.OK || len(reply.Value) == 0 {
			return false
		}
		withheld++
		return true
	})
	began := c.Now()
	expect(c, "the keys", keysOf(client.Scan(access.Listing{Keyspace: keyspace.Name})), strings.Join(keys, " "))
	expect(c, "the pages asked of the slow node", withheld, 1)
	if took := c.Now() - began; took > 500*time.Millisecond {
		t.Errorf("the scan took %v", took)
	}
}

func TestAScatterIsOneSnapshotWhileRangesSplitAndMergeBetweenItsPages(t *testing.T) {
	for name, reverse := range map[string]bool{"forward": false, "reverse": true} {
		t.Run(name, func(t *testing.T) {
			c, client := stage(t, 2)
			keyspace := client.createHashed(kv.KeyspaceSpec{Buckets: 2})
			keys := client.putRows(keyspace, 24, strings.Repeat("x", 70_000))
			boundary := func(bucket int) string { return keyspace.ID.PartitionKey(bucket, "12") }
			c.wantCode(c.order(kv.Request{Op: kv.OpSplit, Key: boundary(0)}), kv.OK)

			var rows []kv.Row
			held, done := true, false
			c.NewClient().Spawn(func(caller access.Caller) {
				for page, err := range caller.Scan(access.Listing{Keyspace: keyspace.Name, Reverse: reverse}) {
					c.must(err)
					for rows = slices.AppendSeq(rows, page.Rows.All()); held && len(rows) > 0; {
						caller.Pause(10 * time.Millisecond)
					}
				}
				done = true
			})
			c.RunUntil("the first page has come", func() bool { return len(rows) > 0 })
			expect(c, "the first page ends before the boundaries", len(rows) < 12, true)
			c.wantCode(c.order(kv.Request{Op: kv.OpMerge, Key: keyspace.ID.PartitionKey(0, "0"), End: boundary(0) + "\x00"}), kv.OK)
			c.wantCode(c.order(kv.Request{Op: kv.OpSplit, Key: boundary(1)}), kv.OK)
			client.putRows(keyspace, 30, "later")
			held = false
			c.RunUntil("the scan is over", func() bool { return done })

			if reverse {
				slices.Reverse(keys)
			}
			expect(c, "the keys", keysOf(rows), strings.Join(keys, " "))
			expect(c, "it saw a later write", slices.ContainsFunc(rows, func(row kv.Row) bool { return row.Value[0] != 'x' }), false)
		})
	}
}

func TestAScatterSeesAllOfACommitThatIsStillLocked(t *testing.T) {
	c, client := stage(t, 2)
	keyspace := client.createHashed(kv.KeyspaceSpec{Buckets: 3})
	var steps []kv.Step
	for _, key := range client.putRows(keyspace, 12, "old") {
		steps = append(steps, kv.Step{Op: kv.OpPut, Key: keyspace.Key(key), Value: []byte("new")})
	}
	commit := client.NewCommit(steps...)
	client.complete(commit)
	c.must(commit.Err)
	rows := client.Scan(access.Listing{Keyspace: keyspace.Name})
	expect(c, "the rows", len(rows), len(steps))
	for _, row := range rows {
		expect(c, "the value of "+row.Key, string(row.Value), "new")
	}
}

func TestAScatterFromCollectedHistoryFails(t *testing.T) {
	c, client := stage(t, 2, "history", "1s")
	keyspace := client.createHashed(kv.KeyspaceSpec{Buckets: 3})
	client.putRows(keyspace, 6, "old")
	listing := access.Listing{Keyspace: keyspace.Name, At: client.revision()}
	client.putRows(keyspace, 1, "new")
	expect(c, "the rows", len(client.Scan(listing)), 6)
	c.Run(time.Minute)
	client.Call(func(caller access.Caller) {
		_, _, err := collect(caller.Scan(listing))
		expect(c, "the scan's code", kv.CodeOf(err), kv.HistoryGone)
	})
}

func TestOfTwoInsertsIntoOneEmptySpanOfAHashKeyspaceOnlyOneCommits(t *testing.T) {
	c, client := stage(t, 2)
	keyspace := client.createHashed(kv.KeyspaceSpec{Buckets: 4})
	seats, looked := access.Listing{Keyspace: keyspace.Name, Keys: kv.Selection{Prefix: "seat/"}}, 0
	c.race(2, func(i int, caller access.Caller) {
		_, err := caller.Transact(func(tx *access.Tx) error {
			for _, err := range tx.Scan(seats) {
				return err
			}
			for looked++; looked < 2; {
				caller.Pause(time.Millisecond)
			}
			return tx.Write(keyspace.Name, putOperation(fmt.Sprint("seat/", i), "taken"))
		})
		c.must(err)
	})
	expect(c, "the seats taken", len(client.Scan(seats)), 1)
}

func TestTheFanoutBudgetCountsPartitionsAndNotRanges(t *testing.T) {
	c, client := stage(t, 2)
	keyspace := client.createHashed(kv.KeyspaceSpec{Buckets: 3, Separator: "/", MaxFanout: 2})
	for _, key := range []string{"t/a", "t/b", "t/c"} {
		c.must(client.apply(keyspace.Name, putOperation(key, "value")))
		client.Do(kv.Request{Op: kv.OpSplit, Key: keyspace.Key(key)})
	}
	all := access.Listing{Keyspace: keyspace.Name}
	expect(c, "one tenant's keys", keysOf(client.Scan(access.Listing{Keyspace: keyspace.Name, Keys: kv.Selection{Prefix: "t/"}})), "t/a t/b t/c")
	client.Call(func(caller access.Caller) {
		_, _, err := collect(caller.Scan(all))
		expect(c, "a scan of every partition", kv.CodeOf(err), kv.TooWide)
	})
	c.NewClient().Do(kv.Request{Op: kv.OpAlterKeyspace, Value: kv.JSON(kv.KeyspaceChange{Name: keyspace.Name, MaxFanout: new(3)})})
	expect(c, "the keys once another has raised the budget", keysOf(client.Scan(all)), "t/a t/b t/c")
}
