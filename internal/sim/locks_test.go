package sim

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/rangekv/rangekv/internal/access"
	"github.com/rangekv/rangekv/internal/watch"
	"github.com/rangekv/rangekv/kv"
)

// readStep takes a lock on key that others of its kind can share.
var readStep = kv.Step{Op: kv.OpGet, Key: Key(key)}

func TestAPlainWriteIsNotStarvedByAStreamOfLocks(t *testing.T) {
	c, readers := stageTwoRanges(t)
	running := 0
	stop := c.every(20*time.Millisecond, func() {
		running++
		readers.Spawn(func(caller access.Caller) {
			commit := readers.NewCommit(putStep(homeKey, "new"), readStep)
			commit.Accept(caller.Ask(commit.Next()))
			caller.Pause(50 * time.Millisecond) // so the next has its lock before this one goes
			caller.Perform(commit)
			c.must(commit.Err)
			caller.Perform(commit.Cleanup())
			running--
		})
	})
	c.Run(100 * time.Millisecond)
	put := c.NewClient().Start(kv.Request{Op: kv.OpPut, Key: Key(key), Value: []byte("new")})
	expect(c, "the put gets past the locks at once", c.Within(10*time.Millisecond, func() bool { return put.Done }), false)
	expect(c, "the put gets its turn", c.Within(200*time.Millisecond, func() bool { return put.Done }), true)
	c.wantCode(put.Reply, kv.OK)
	stop()
	expect(c, "those behind it go on", c.Within(200*time.Millisecond, func() bool { return running == 0 }), true)
}

func TestALongTransactionKeepsItsGuards(t *testing.T) {
	c, client := stage(t, 2)
	rival := c.NewClient()
	// It conflicts twice, and then outlasts any lock that is not renewed.
	runs := []time.Duration{50 * time.Millisecond, 50 * time.Millisecond, 4 * time.Second}
	var put *Pending
	client.Call(func(caller access.Caller) {
		_, err := caller.Transact(func(tx *access.Tx) error {
			if len(runs) == 0 {
				return errors.New("it conflicted although it had guards")
			}
			_, err := tx.Get("", key)
			c.must(err)
			put = rival.Start(kv.Request{Op: kv.OpPut, Key: Key(key), Value: []byte("rival")})
			caller.Pause(runs[0])
			runs = runs[1:]
			return tx.Write("", putOperation(key, "slow"))
		})
		c.must(err)
	})
	expect(c, "the runs left", len(runs), 0)
	c.wantCode(put.Wait(), kv.OK)
	expect(c, "the value", client.Get(key), "rival")
}

// stageDrop takes a transaction up to its decision. Its home is on node 1, in a
// keyspace that drop dooms, and its lock is on node 3, in another.
func stageDrop(t *testing.T) (c *Cluster, decide func() error, drop func(), survivor func() string) {
	t.Helper()
	c, client := stage(t, 2)
	home, other := client.createKeyspace("doomed", 0).Key(key), client.createKeyspace("kept", 0).Key(key)
	client.Lead(home, 1)
	client.Lead(other, 3)
	client.Do(kv.Request{Op: kv.OpPut, Key: other, Value: []byte("old")})
	commit := client.NewCommit(kv.Step{Op: kv.OpPut, Key: home}, kv.Step{Op: kv.OpPut, Key: other, Value: []byte("new")})
	deciding := client.runUpToDecision(commit)
	doomed, _ := c.Node(1).Replica(kv.Point{Key: home})
	decide = func() error {
		client.send(commit, deciding)
		return commit.Err
	}
	drop = func() {
		c.NewClient().Start(kv.Request{Op: kv.OpDropKeyspace, Value: kv.JSON(kv.KeyspaceSpec{Name: "doomed"})})
		c.RunUntil("the home is closed", func() bool {
			state, _ := c.Node(1).State(doomed.ID)
			return state.Indexing.Closed
		})
	}
	survivor = func() string {
		c.RunUntil("the home is gone", func() bool {
			_, held := c.Node(2).Replica(kv.Point{Key: home})
			return !held
		})
		return string(client.Do(kv.Request{Op: kv.OpGet, Key: other}).Value)
	}
	return c, decide, drop, survivor
}

func TestAKeyspaceThatIsBeingDroppedDecidesNoCommit(t *testing.T) {
	c, decide, drop, survivor := stageDrop(t)
	drop()
	expect(c, "the commit's code", kv.CodeOf(decide()), kv.NoKeyspace)
	expect(c, "the other keyspace's value", survivor(), "old")
}

func TestDroppingItsHomeKeyspaceDoesNotUndoPartOfACommit(t *testing.T) {
	c, decide, drop, survivor := stageDrop(t)
	c.must(decide())
	// The lock is out of reach until every node has forgotten all that it has not stored.
	c.Node(3).Kill()
	drop()
	c.Run(200 * time.Millisecond)
	c.Node(1).powerCycle()
	c.Node(2).powerCycle()
	c.Node(3).Start()
	expect(c, "the other keyspace's value", survivor(), "new")
}

// A lock is found by its first key, so one with none could never be settled.
func TestAPrepareWithNoStepsIsRefused(t *testing.T) {
	c, client := stage(t, 2)
	prepare := func(steps ...kv.Step) kv.Reply {
		id := client.newID()
		txn := kv.Txn{Steps: steps, ID: id, Holder: id, Home: Key(homeKey)}
		return client.Start(kv.Request{Op: kv.OpPrepare, Key: Key(key), End: Key(key + "\x00"), Value: txn.Append(nil)}).Wait()
	}
	c.wantCode(prepare(), kv.Invalid)
	c.wantCode(prepare(readStep), kv.OK)
}

func TestTheFailureThatATransactionReportsDoesNotDependOnBoundaries(t *testing.T) {
	c, client := stage(t, 2)
	client.Put(homeKey, "old")
	absent := func(key string) kv.Operation {
		return kv.Operation{Op: kv.OpCheck, Flags: kv.IfRevision, Key: key}
	}
	incr := func(key string) kv.Operation { return kv.Operation{Op: kv.OpIncr, Key: key, Delta: 1} }
	// Every step but the put fails.
	batches := [][]kv.Operation{
		{absent(homeKey), absent(key), putOperation("z", "")},
		{absent(key), absent(homeKey), putOperation("z", "")},
		{absent(homeKey), incr(key)},
		{incr(homeKey), incr(key)},
	}
	var inOneRange []string
	for _, batch := range batches {
		err := client.apply("", batch...)
		expect(c, "it fails", err != nil, true)
		inOneRange = append(inOneRange, err.Error())
	}
	client.Split("m")
	for i, batch := range batches {
		expect(c, "the failure across ranges", fmt.Sprint(client.apply("", batch...)), inOneRange[i])
	}
}

func TestALockThatOnlyReadsDoesNotHoldUpAWatch(t *testing.T) {
	c, client := stageTwoRanges(t)
	w := watch.New([]kv.Region{{Span: kv.Prefixed(Key("p"))}}, client.revision(), client.router.RangeEnd)
	client.runUpToDecision(client.NewCommit(putStep(homeKey, "new"), readStep))
	written, began := client.Put("plum", "new"), c.Now()
	client.complete(w)
	c.must(w.Err)
	if batch, took := w.Take(), c.Now()-began; len(batch.Changes) != 1 || batch.Changes[0].Revision != written || took > 100*time.Millisecond {
		t.Errorf("%v after a put at %d, the watch told %+v", took, written, batch)
	}
}
