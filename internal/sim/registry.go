package sim

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/rangekv/rangekv/internal/access"
	"github.com/rangekv/rangekv/kv"
)

const (
	clerks     = 2
	clerkPause = 200 * time.Millisecond
	recordMark = "~record"
)

var registryIndexes = []kv.IndexSpec{
	{Name: "local", Field: "colour", Local: true}, {Name: "global", Field: "colour"}, {Name: "unique", Field: "serial", Unique: true},
}

// registry is clerks who write JSON records, while indexes of them are made and
// dropped. It fails the test if a query differs from a scan of the same snapshot.
type registry struct{ team }

func openRegistry(t team) *registry {
	r := &registry{t}
	r.start(clerks, clerkPause, r.act)
	return r
}

func (r *registry) anyWrite() kv.Operation {
	random, op := r.cluster.Rand, kv.Operation{Op: kv.OpPut, Key: r.anyKey(recordMark)}
	op.Value = fmt.Appendf(nil, `{"colour":%s,"serial":%d}`, []string{`"red"`, `"blue"`, `-1.5`, `7`}[random.IntN(4)], random.IntN(12))
	switch random.IntN(10) {
	case 0:
		op.Op, op.Value = kv.OpDelete, nil
	case 1:
		op = kv.Operation{Op: kv.OpErase, Keys: r.anyPrefix(recordMark)}
	case 2:
		op.Delta = int64(leaseTTL)
	case 3:
		op.Value = []byte("not JSON")
	}
	return op
}

func (r *registry) act(c access.Caller) {
	spec := registryIndexes[r.cluster.Rand.IntN(len(registryIndexes))]
	spec.Keyspace = cmp.Or(r.keyspace, kv.DefaultKeyspaceName)
	switch roll, op := r.cluster.Rand.IntN(40), r.anyWrite(); {
	case roll == 0:
		reply := c.Do(kv.Request{Op: kv.OpDropIndex, Value: kv.JSON(spec)})
		r.succeeded("index dropped", reply.Err())
	case roll < 7:
		reply := c.Do(kv.Request{Op: kv.OpCreateIndex, Value: kv.JSON(spec)})
		r.succeeded("index asked for", reply.Err())
	case roll < 17:
		r.compare(c, spec)
	case roll < 28 && op.Op != kv.OpErase:
		reply := c.Point(&access.Point{Keyspace: r.keyspace, Op: op.Op, Key: op.Key, Value: op.Value, Delta: op.Delta})
		r.succeeded("record written", reply.Err(), kv.Duplicate)
	default:
		_, err := c.Apply(access.Batch{Keyspace: r.keyspace, Operations: []kv.Operation{op, r.anyWrite()}})
		r.succeeded("record written", err, kv.Duplicate)
	}
}

func (r *registry) compare(c access.Caller, spec kv.IndexSpec) {
	found, at, err := collect(c.Query(access.Query{Keyspace: r.keyspace, Index: spec.Name, Terms: []kv.Sieve{{}}}))
	if !r.succeeded(spec.Name+" index queried", err, kv.NoIndex, kv.Refused) {
		return
	}
	listing := r.everything()
	listing.At = at
	rows, _, err := collect(c.Scan(listing))
	if !r.succeeded("index compared", err) {
		return
	}
	term := func(row kv.Row) kv.Term { return spec.Field.Of(row.Value) }
	rows = slices.DeleteFunc(rows, func(row kv.Row) bool { return term(row) == "" })
	slices.SortStableFunc(rows, func(a, b kv.Row) int { return cmp.Compare(term(a), term(b)) })
	if got, want := describeRows(found), describeRows(rows); got != want {
		r.cluster.Failf("at %d the index %s has %s, but the rows are %s", at, spec.Name, got, want)
	}
	if spec.Unique && len(slices.CompactFunc(rows, func(a, b kv.Row) bool { return term(a) == term(b) })) < len(found) {
		r.cluster.Failf("at %d the unique index has %s", at, describeRows(found))
	}
}

func describeRows(rows []kv.Row) (text string) {
	for _, row := range rows {
		text += fmt.Sprintf("%s=%s@%d ", row.Key, row.Value, row.Revision)
	}
	return text
}

// finish waits until every index is built or has failed, and each global one has just the entries of its rows.
func (r *registry) finish() {
	r.cluster.t.Helper()
	r.awaitStopped()
	client := r.cluster.NewClient()
	// A scrub rests for ten times as long as it took, and the faults may have held one up for as long as they lasted.
	for deadline := 11*r.cluster.now + patience; ; r.cluster.Run(leaseTTL) {
		var unfinished string
		if client.Call(func(c access.Caller) { unfinished = r.verify(c) }); unfinished == "" {
			return
		} else if r.cluster.now > deadline {
			r.cluster.Failf("%s\n%s", unfinished, r.cluster.Describe())
		}
	}
}

func (r *registry) verify(c access.Caller) (unfinished string) {
	_, err := c.Refresh()
	keyspace, missing := c.Keyspace(r.keyspace)
	if err = cmp.Or(err, missing); err != nil {
		return err.Error()
	} else if keyspace.Unsettled() {
		return fmt.Sprintf("the indexes are still %+v", keyspace.Indexes)
	}
	for _, x := range keyspace.Indexes {
		if !x.Kept() {
			continue
		}
		lacking, extra, err := c.Verify(keyspace, &x)
		if lacking.Count > 0 {
			r.cluster.Failf("the index %s lacks %+v", x.Name, lacking)
		} else if extra.Count > 0 || err != nil {
			return fmt.Sprintf("the index %s still has %+v (%v)", x.Name, extra, err)
		}
		r.counts["index verified"]++
	}
	return ""
}
