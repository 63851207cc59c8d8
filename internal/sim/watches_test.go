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

// told is a change that a watch has told, or should.
type told struct {
	key      string
	revision kv.Revision
	deleted  bool
}

// subscriber is a watch with a client of its own.
type subscriber struct {
	cluster *Cluster
	keys    kv.Selection
	heard   []told
	through kv.Revision
	// largest is the most bytes of values that one batch has had.
	largest int
	err     error
	// stalled keeps it from reading, once it is resting after a batch.
	stalled, resting bool
}

// subscribe returns once the watch has begun.
func (c *Cluster) subscribe(keys kv.Selection) *subscriber {
	s := &subscriber{cluster: c, keys: keys}
	c.NewClient().Spawn(func(caller access.Caller) {
		for batch, err := range caller.Watch("", keys, 0) {
			bytes := 0
			for _, change := range batch.Changes {
				s.heard, bytes = append(s.heard, told{change.Key, change.Revision, change.Deleted}), bytes+len(change.Value)
			}
			s.through, s.largest, s.err = batch.Through, max(s.largest, bytes), err
			for s.resting = s.stalled; s.resting; s.resting = s.stalled {
				caller.Pause(100 * time.Millisecond)
			}
		}
	})
	c.RunUntil("the watch has begun", func() bool { return s.through != 0 })
	return s
}

func (s *subscriber) stall() {
	s.stalled = true
	s.cluster.RunUntil("the watcher has stopped reading", func() bool { return s.resting })
}

// resume reads up to a revision, or an error.
func (s *subscriber) resume(through kv.Revision) {
	s.stalled = false
	s.cluster.RunUntil("the watcher has caught up", func() bool { return s.through >= through || s.err != nil })
}

// want checks that the watch has told just those of some changes that are of its keys.
func (s *subscriber) want(changes []told) {
	s.cluster.t.Helper()
	changes = slices.DeleteFunc(slices.Clone(changes), func(c told) bool { return !strings.HasPrefix(c.key, s.keys.Prefix) })
	if !slices.Equal(s.heard, changes) {
		s.cluster.Failf("the watch of %+v told\n%v\nwant\n%v", s.keys, s.heard, changes)
	}
}

func TestWatchesHearEachChangeOnceThroughAMerge(t *testing.T) {
	c, client := stageTwoRanges(t)
	left, right := kv.Selection{Prefix: homeKey}, kv.Selection{Prefix: key}
	subscribers := []*subscriber{c.subscribe(left), c.subscribe(right), c.subscribe(kv.Selection{})}
	var written []told
	write := func() {
		written = append(written, told{homeKey, client.Put(homeKey, "put"), false})
		written = append(written, told{key, client.Do(kv.Request{Op: kv.OpDelete, Key: Key(key)}).Revision, true})
		commit := client.NewCommit(putStep(homeKey, "committed"), putStep(key, "committed"))
		client.complete(commit)
		client.complete(commit.Cleanup())
		c.must(commit.Err)
		written = append(written, told{homeKey, commit.Revision, false}, told{key, commit.Revision, false})
	}
	// These ask the merged range for what was written before there was one.
	late := []*subscriber{c.subscribe(right), c.subscribe(kv.Selection{})}
	for _, s := range late {
		s.stalled = true
	}
	write()
	write()
	c.Leader(Key(homeKey)).Ask(c.mergeOrder(homeKey))
	for deadline := c.Now() + patience; !c.Leader(Key(homeKey)).status(homeKey).Span.Contains(Key(key)); write() {
		expect(c, "the merge is in time", c.Now() < deadline, true)
	}
	write()
	end := client.revision()
	for _, s := range slices.Concat(late, subscribers) {
		s.resume(end)
		c.must(s.err)
		s.want(written)
	}
}

func TestAWatcherThatDoesNotReadIsKeptNoBacklogAndMissesNothingInSilence(t *testing.T) {
	t.Parallel()
	const mebibyte, writes = 1 << 20, 24
	c, client := stageWith(t, Options{Nodes: 1, Replicas: 1}, 1)
	slow, gone := c.subscribe(kv.Selection{}), c.subscribe(kv.Selection{Prefix: key})
	slow.stall()
	gone.stall()
	var written []told
	for i, value := 0, strings.Repeat("x", mebibyte); i < writes; i++ {
		name := fmt.Sprint("large", i)
		written = append(written, told{name, client.Put(name, value), false})
	}

	// An OpAwait is answered only from what the leader has in memory.
	inMemory := func(last int) int {
		span, after := kv.DefaultKeyspace.Span("", ""), written[writes-last].revision-1
		return len(client.Do(kv.Request{Op: kv.OpAwait, Key: span.Start, End: span.End, Delta: int64(after)}).Value) / mebibyte
	}
	expect(c, "MiB in memory of the last 1", inMemory(1), 1)
	expect(c, "MiB in memory of the last 9", inMemory(9), 0)

	slow.resume(written[writes-1].revision)
	c.must(slow.err)
	if slow.want(written); slow.largest > 20*mebibyte {
		c.Failf("the watcher held %d bytes at once", slow.largest)
	}

	client.Do(kv.Request{Op: kv.OpDelete, Key: Key(key)}) // of which collection leaves no trace
	c.age(time.Hour)
	gone.resume(client.revision())
	expect(c, "the end of the watch that fell behind the history", kv.CodeOf(gone.err), kv.HistoryGone)
	gone.want(nil)
}
