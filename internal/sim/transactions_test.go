package sim

import (
	"cmp"
	"slices"
	"testing"
	"time"

	"github.com/rangekv/rangekv/change"
	"github.com/rangekv/rangekv/internal/host"
	"github.com/rangekv/rangekv/internal/route"
	"github.com/rangekv/rangekv/internal/txn"
	"github.com/rangekv/rangekv/internal/watch"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/replica"
	"github.com/rangekv/rangekv/replica/eval"
)

// homeKey is in a range before that of key, once stageTwoRanges has split them.
const homeKey = "apple"

func stageTwoRanges(t *testing.T, settings ...string) (*Cluster, *Client) {
	t.Helper()
	c, client := stage(t, 2, settings...)
	client.Split("m")
	client.Put(homeKey, "old")
	client.Get(key)
	return c, client
}

func putStep(key, value string) kv.Step {
	return kv.Step{Op: kv.OpPut, Key: Key(key), Value: []byte(value)}
}

// send runs one round of a procedure.
func (cl *Client) send(p route.Procedure, round []kv.Request) {
	replies := make([]kv.Reply, len(round))
	for i, request := range round {
		replies[i] = cl.Start(request).Wait()
	}
	p.Accept(replies)
}

// runUpToDecision runs a commit, and returns the round that decides it, unsent.
func (cl *Client) runUpToDecision(p route.Procedure) []kv.Request {
	for {
		round := p.Next()
		if len(round) == 0 || round[0].Op == kv.OpTxn {
			return round
		}
		cl.send(p, round)
	}
}

func (cl *Client) complete(p route.Procedure) {
	done := false
	cl.Perform(p, func() { done = true })
	cl.cluster.RunUntil("a procedure is over", func() bool { return done })
}

func wantBoth(t *testing.T, client *Client, want string) {
	t.Helper()
	if home, other := client.Get(homeKey), client.Get(key); home != want || other != want {
		t.Fatalf("the keys hold %q and %q, want %q", home, other, want)
	}
}

func TestACommitThatComesAfterItsLocksWereSettledWritesNothing(t *testing.T) {
	c, client := stageTwoRanges(t)
	commit := client.NewCommit(putStep(homeKey, "new"), putStep(key, "new"))
	deciding := client.runUpToDecision(commit)
	began := c.Now()
	if wantBoth(t, client, "old"); c.Now()-began > 3*time.Second {
		t.Errorf("the abandoned lock held a reader for %v", c.Now()-began)
	}
	client.send(commit, deciding)
	wantBoth(t, client, "old")
	client.complete(commit)
	wantBoth(t, client, "new")
}

func TestAPrepareThatComesAfterItsAbortCommitsNothing(t *testing.T) {
	c, client := stageTwoRanges(t)
	const middleKey = "grape"
	client.Split("f")
	client.Put(middleKey, "old")
	wantBoth(t, client, "old")
	commit := client.NewCommit(putStep(homeKey, "new"), putStep(middleKey, "new"), putStep(key, "new"))
	prepares := commit.Next()
	if len(prepares) != 2 || prepares[0].Op != kv.OpPrepare {
		t.Fatalf("it begins with %+v", prepares)
	}
	prompt := client.Start(prepares[1]).Wait()
	wantBoth(t, client, "old") // that has it aborted
	late := client.Start(prepares[0]).Wait()
	c.must(cmp.Or(prompt.Err(), late.Err()))
	commit.Accept([]kv.Reply{late, prompt})
	client.send(commit, commit.Next())
	wantBoth(t, client, "old")
	expect(c, "the key that was locked late", client.Get(middleKey), "old")
}

func TestACommitIsRememberedWhileARangeWithItsLockIsDown(t *testing.T) {
	c, client := stageTwoRanges(t, "history", "1s")
	commit := client.NewCommit(putStep(homeKey, "new"), putStep(key, "new"))
	client.complete(commit)
	c.must(commit.Err)
	locked, _ := c.Node(1).Replica(kv.Point{Key: Key(key)})
	c.interceptRaft(func(_ Packet, m replica.Message) bool { return m.Range == locked.ID })
	c.Run(3 * time.Duration(kv.CommitWithin))
	c.Node(1).Kill() // it led that range, and has logged what it was told of the commit
	c.Intercept = nil
	wantBoth(t, client, "new")
}

func TestACommitOutlivesItsClientAndTheHistory(t *testing.T) {
	c, client := stageTwoRanges(t, "history", "1s")
	commit := client.NewCommit(putStep(homeKey, "new"), putStep(key, "new"))
	client.complete(commit)
	c.must(commit.Err)
	c.Run(2 * time.Minute)
	wantBoth(t, client, "new")
}

func TestOfTwoInsertsIntoOneEmptySpanOnlyOneCommits(t *testing.T) {
	_, client := stageTwoRanges(t)
	empty := kv.Step{Op: kv.OpUnchanged, Key: Key("b"), End: Key("o"), Revision: client.Do(kv.Request{Op: kv.OpNow}).Revision}
	commits := []*txn.Commit{client.NewCommit(empty, putStep("c", "1")), client.NewCommit(empty, putStep("n", "2"))}
	running := len(commits)
	for _, commit := range commits {
		client.Perform(commit, func() { client.Perform(commit.Cleanup(), func() { running-- }) })
	}
	client.cluster.RunUntil("both are over", func() bool { return running == 0 })
	if a, b := kv.CodeOf(commits[0].Err), kv.CodeOf(commits[1].Err); min(a, b) != kv.OK || max(a, b) != kv.Conflict {
		t.Errorf("they ended with %v and %v", commits[0].Err, commits[1].Err)
	}
}

func TestAWatchDoesNotPassACommitThatIsStillLocked(t *testing.T) {
	c, client := stageTwoRanges(t)
	w := watch.New([]kv.Region{{Span: kv.Prefixed(Key(key))}}, client.Do(kv.Request{Op: kv.OpNow}).Revision, client.router.RangeEnd)
	commit := client.NewCommit(putStep(homeKey, "new"), putStep(key, "new"))
	client.complete(commit)
	client.complete(w)
	c.must(w.Err)
	if batch := w.Take(); len(batch.Changes) != 1 || batch.Changes[0].Revision != commit.Revision {
		t.Errorf("after a commit at %d, the watch told %+v", commit.Revision, batch)
	}
}

func TestAWaitingWatchIsToldOfALockedCommitBeforeALaterPut(t *testing.T) {
	c, client := stageTwoRanges(t)
	w := watch.New([]kv.Region{{Span: kv.Prefixed(Key(key))}}, client.Do(kv.Request{Op: kv.OpNow}).Revision, client.router.RangeEnd)
	told := func() (revisions []kv.Revision) {
		client.complete(w)
		c.must(w.Err)
		for _, change := range w.Take().Changes {
			revisions = append(revisions, change.Revision)
		}
		return revisions
	}
	told()
	for range 2 { // the first write starts the range's feed
		if put, got := client.Put(key+"/other", "old"), told(); !slices.Equal(got, []kv.Revision{put}) {
			t.Fatalf("after a put at %d, the watch told %v", put, got)
		}
	}
	commit := client.NewCommit(putStep(homeKey, "new"), putStep(key, "new"))
	client.complete(commit)
	want := []kv.Revision{commit.Revision, client.Put(key+"/other", "new")}
	if got := told(); !slices.Equal(got, want) {
		t.Errorf("the watch told %v, want %v", got, want)
	}
}

func TestAWaitingWatchKeepsToItsSpanWhenWritesApplyWithASplit(t *testing.T) {
	c, client := stage(t, 1)
	w := watch.New([]kv.Region{{Span: kv.Prefixed(Key("m/"))}}, client.Do(kv.Request{Op: kv.OpNow}).Revision, client.router.RangeEnd)
	for range 2 {
		client.Put("m/watched", "old")
		client.complete(w)
		w.Take()
	}
	told := false
	client.Perform(w, func() { told = true })
	c.Run(10 * time.Millisecond)
	c.Node(1).Ask(kv.Request{Op: kv.OpSplit, Key: Key("g")})
	c.awaitProposal(change.PlanSplit)
	for _, key := range []string{"h", "m/watched"} {
		c.Node(1).Ask(kv.Request{Op: kv.OpPut, Key: Key(key)})
	}
	// The writes commit only with the publish, and so are applied with it.
	c.interceptRaft(func(_ Packet, m replica.Message) bool {
		return m.Range == userRange && slices.ContainsFunc(commands(m), func(command eval.Command) bool { return command.Kind == eval.Write })
	})
	c.awaitProposal(change.PublishSplit)
	c.Heal()
	c.RunUntil("the watch tells", func() bool { return told })
	c.must(w.Err)
	if changes := w.Take().Changes; len(changes) != 1 || changes[0].Key != "m/watched" {
		t.Errorf("the watch told %+v", changes)
	}
}

func TestAKeyThatIsPutAgainWhileItsExpiryIsQueuedLives(t *testing.T) {
	c, client := stage(t, 2)
	c.Run(3 * time.Second) // until revisions are no longer ahead of time
	client.Do(kv.Request{Op: kv.OpPut, Key: Key(key), Delta: int64(time.Second)})
	c.Run(800 * time.Millisecond)
	c.Node(1).Stall(host.ApplyLane)
	refresh := c.Node(1).askPut("kept")
	c.Run(600 * time.Millisecond)
	c.Node(1).Unstall()
	c.wantCode(refresh.Wait(), kv.OK)
	c.Run(time.Second)
	expect(c, "the value", client.Get(key), "kept")
}

func TestAWatchFromCollectedHistoryFails(t *testing.T) {
	c, client := stageTwoRanges(t, "history", "1s")
	w := watch.New([]kv.Region{{Span: kv.DefaultKeyspace.Span("", "")}}, client.Put(key, "doomed"), client.router.RangeEnd)
	client.Do(kv.Request{Op: kv.OpDelete, Key: Key(key)})
	c.Run(time.Minute)
	if client.complete(w); kv.CodeOf(w.Err) != kv.HistoryGone {
		t.Errorf("the watch ended with %v", w.Err)
	}
}

func TestAnIdleKeyExpiresOnTimeThoughItsLeaderKeepsChanging(t *testing.T) {
	const ttl = 5 * time.Second
	c, client := stage(t, 2)
	expiring := kv.Request{Op: kv.OpPut, Key: Key("refreshed"), Delta: int64(ttl)}
	client.Do(expiring)
	expiring.Key = Key(key)
	written := client.Do(expiring).Revision
	client.Put("refreshed", "kept")
	for i := range 20 {
		client.Lead(Key(key), kv.NodeID(1+i%3))
		c.Run(400 * time.Millisecond)
	}
	w := watch.New([]kv.Region{{Span: kv.Prefixed(Key(key))}}, written, client.router.RangeEnd)
	client.complete(w)
	c.must(w.Err)
	changes := w.Take().Changes
	if len(changes) != 1 || !changes[0].Deleted || client.Get("refreshed") != "kept" {
		t.Fatalf("the changes are %+v, and the refreshed key holds %q", changes, client.Get("refreshed"))
	}
	if age := time.Duration(changes[0].Revision - written); age < ttl || age > ttl+time.Second {
		t.Errorf("it expired after %v", age)
	}
}
