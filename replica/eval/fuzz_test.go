package eval

import (
	"testing"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rangestore"
)

func FuzzCatchUpRecord(f *testing.F) {
	start := Shadow{Child: childID, Span: kv.DefaultKeyspace.Span("m", ""), Frontier: 7}
	header := func(previous uint64, birth bool) []byte {
		return kv.AppendBool(kv.AppendUint(kv.AppendUint(nil, uint64(9)), previous), birth)
	}
	version := rangestore.Version{Revision: firstRev, Value: []byte("value")}
	child := State{Descriptor: kv.Descriptor{ID: childID, Span: start.Span, Replicas: []kv.Replica{{ID: 1, Node: 1}}}}
	retries := newRetryTable(childID)
	retries.add(kv.Origin{Client: 1, Seq: 2}, firstRev, Result{Revision: firstRev})
	f.Add(appendEffect(appendEffect(header(7, false), stored("pear"), version), stored("plum"), rangestore.Version{Deleted: true}))
	f.Add(appendEffect(header(7, false), stored("apple"), version))
	f.Add(appendEffect(header(6, false), stored("pear"), version))
	f.Add(appendBirth(header(7, true), &child, retries, newPendingTable(childID, nil)))
	f.Fuzz(func(t *testing.T, record []byte) {
		node, shadow := newFixture(t), start
		born := shadow.Replay(node.batch, [][]byte{record})
		node.batch.Commit(false)
		view := node.store.Checkpointed()
		defer view.Close()
		outside, _ := view.DumpSpan(kv.DefaultKeyspace.Span("", "m")).Next(1)
		expect(t, "bytes written outside the child", len(outside), 0)
		if born != nil {
			loaded, _ := LoadState(view, childID)
			expect(t, "the child's span", loaded.Descriptor.Span, start.Span)
			expect(t, "shadows left", len(LoadShadows(view)), 0)
			return
		}
		expect(t, "the stored shadow", LoadShadows(view), []Shadow{shadow})
		inside, _ := view.DumpSpan(start.Span).Next(1)
		if shadow.Frontier < start.Frontier || shadow.Frontier == start.Frontier && len(inside) > 0 {
			t.Errorf("the frontier went from %d to %d, and %q was written", start.Frontier, shadow.Frontier, inside)
		}
	})
}

func FuzzRetryRecord(f *testing.F) {
	id := rangestore.RetryID{Client: 1, Revision: firstRev}
	record := retryRecord{stamp: firstRev, acked: 3, results: []retryResult{
		{seq: 4, Revision: firstRev, Number: -7}, {seq: 5, Code: kv.ConditionFailed},
	}}
	f.Add(record.append(nil))
	f.Add(record.append(nil)[:4])
	f.Fuzz(func(t *testing.T, stored []byte) {
		first, second := newRetryTable(parentID), newRetryTable(parentID)
		if first.load(id, stored) != nil {
			return
		}
		for retry, again := range first.all() {
			expect(t, "loading it again", second.load(retry, again), nil)
		}
		expect(t, "the results", second.clients, first.clients)
	})
}

func FuzzPending(f *testing.F) {
	f.Add((&Pending{Phase: Committed, Revision: firstRev, Home: stored("a"), Locked: []kv.Span{allKeys}}).encode())
	f.Fuzz(func(t *testing.T, record []byte) {
		if p, err := decodePending(record); err == nil {
			again, err := decodePending(p.encode())
			expect(t, "the error", err, nil)
			expect(t, "its encoding", again.encode(), p.encode())
		}
	})
}
