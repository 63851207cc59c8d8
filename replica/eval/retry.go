package eval

import (
	"bytes"
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rangestore"
)

// retryTable holds the results that a range may be asked for again. In the
// store there is one record for each client in each entry, which goes when the
// client acknowledges all of it, or with age.
type retryTable struct {
	id      kv.RangeID
	clients map[kv.ClientID]*clientRetries
	// changed are the clients whose newest record is not yet in the batch.
	changed []kv.ClientID
	scratch []byte
}

type clientRetries struct {
	// records are oldest first. There is always one, and the newest has the
	// client's highest acknowledgement.
	records []retryRecord
	// highest is at or above every sequence number in records. Most writes are
	// above it, and need no search.
	highest uint64
}

type retryRecord struct {
	// stamp is the entry's.
	stamp   kv.Revision
	acked   uint64
	highest uint64
	results []retryResult
}

type retryResult struct {
	seq uint64
	Result
}

func (c *clientRetries) newest() *retryRecord { return &c.records[len(c.records)-1] }

func newRetryTable(id kv.RangeID) *retryTable {
	return &retryTable{id: id, clients: map[kv.ClientID]*clientRetries{}}
}

// loadRetries returns a range's table, with the records of any others that it takes in.
func loadRetries(view *rangestore.View, id kv.RangeID, others ...kv.RangeID) *retryTable {
	// Two ranges that were once one have some records in common.
	records := map[rangestore.RetryID][]byte{}
	for _, source := range append(others, id) {
		for retry, stored := range view.Retries(source) {
			records[retry] = bytes.Clone(stored)
		}
	}
	t := newRetryTable(id)
	byAge := func(a, b rangestore.RetryID) int { return cmp.Compare(a.Revision, b.Revision) }
	for _, retry := range slices.SortedFunc(maps.Keys(records), byAge) {
		if err := t.load(retry, records[retry]); err != nil {
			panic(fmt.Sprintf("retry record %v of range %d: %v", retry, id, err))
		}
	}
	t.changed = nil
	return t
}

// load adds a stored record.
func (t *retryTable) load(retry rangestore.RetryID, stored []byte) error {
	d := kv.NewDecoder(stored)
	acked := d.Uint()
	for d.More() {
		origin := kv.Origin{Client: retry.Client, Seq: d.Uint(), Acked: acked}
		t.add(origin, retry.Revision, Result{
			Code: kv.Code(d.Uint()), Revision: retry.Revision + kv.Revision(d.Int()), Number: d.Int(),
		})
	}
	return d.Finish()
}

func (r *retryRecord) append(b []byte) []byte {
	b = kv.AppendUint(b, r.acked)
	for _, result := range r.results {
		b = kv.AppendUint(kv.AppendUint(b, result.seq), result.Code)
		b = kv.AppendInt(kv.AppendInt(b, int64(result.Revision-r.stamp)), result.Number)
	}
	return b
}

// find returns the result of a write that has been applied before.
func (t *retryTable) find(origin kv.Origin) (Result, bool) {
	c := t.clients[origin.Client]
	if c == nil || origin.Seq > c.highest {
		return Result{}, false
	}
	for i := range c.records {
		if origin.Seq > c.records[i].highest {
			continue
		}
		for _, result := range c.records[i].results {
			if result.seq == origin.Seq {
				return result.Result, true
			}
		}
	}
	return Result{}, false
}

// acknowledged reports whether the client has said that it is done with the write.
func (t *retryTable) acknowledged(origin kv.Origin) bool {
	c := t.clients[origin.Client]
	return c != nil && origin.Seq < c.newest().acked
}

// add remembers the result of a write in the entry with the given stamp.
func (t *retryTable) add(origin kv.Origin, stamp kv.Revision, result Result) {
	c := t.clients[origin.Client]
	if c == nil {
		c = &clientRetries{}
		t.clients[origin.Client] = c
	}
	if len(c.records) == 0 || c.newest().stamp != stamp {
		record := retryRecord{stamp: stamp}
		if len(c.records) > 0 {
			record.acked = c.newest().acked
			record.results = make([]retryResult, 0, len(c.newest().results))
		}
		c.records = append(c.records, record)
		t.changed = append(t.changed, origin.Client)
	}
	record := c.newest()
	record.results = append(record.results, retryResult{seq: origin.Seq, Result: result})
	record.acked, record.highest = max(record.acked, origin.Acked), max(record.highest, origin.Seq)
	c.highest = max(c.highest, origin.Seq)
}

// save stores the records of the entry just applied, and drops those acknowledged.
func (t *retryTable) save(batch *rangestore.Batch) {
	for _, client := range t.changed {
		c := t.clients[client]
		newest := c.newest()
		t.scratch = newest.append(t.scratch[:0])
		batch.SetRetry(t.id, rangestore.RetryID{Client: client, Revision: newest.stamp}, t.scratch, true)
		for len(c.records) > 1 && c.records[0].highest < newest.acked {
			t.dropOldest(batch, client, c)
		}
	}
	t.changed = t.changed[:0]
}

func (t *retryTable) dropOldest(batch *rangestore.Batch, client kv.ClientID, c *clientRetries) {
	batch.DeleteRetry(t.id, rangestore.RetryID{Client: client, Revision: c.records[0].stamp})
	c.records[0], c.records = retryRecord{}, c.records[1:]
}

// forget drops the records from below floor, and returns the stamp of the
// oldest that is left, or zero.
func (t *retryTable) forget(batch *rangestore.Batch, floor kv.Revision) (left kv.Revision) {
	for _, client := range slices.Sorted(maps.Keys(t.clients)) {
		c := t.clients[client]
		for len(c.records) > 0 && c.records[0].stamp < floor {
			t.dropOldest(batch, client, c)
		}
		if len(c.records) == 0 {
			delete(t.clients, client)
		} else {
			left = oldest(left, c.records[0].stamp)
		}
	}
	return left
}

// all yields every record, as it is stored.
func (t *retryTable) all() iter.Seq2[rangestore.RetryID, []byte] {
	return func(yield func(rangestore.RetryID, []byte) bool) {
		for _, client := range slices.Sorted(maps.Keys(t.clients)) {
			for _, record := range t.clients[client].records {
				if t.scratch = record.append(t.scratch[:0]); !yield(rangestore.RetryID{Client: client, Revision: record.stamp}, t.scratch) {
					return
				}
			}
		}
	}
}

// storeAs stores every record under a range.
func (t *retryTable) storeAs(batch *rangestore.Batch, id kv.RangeID) {
	for retry, record := range t.all() {
		batch.SetRetry(id, retry, record, false)
	}
}
