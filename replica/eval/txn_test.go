package eval

import (
	"testing"
	"time"

	"github.com/rangekv/rangekv/kv"
)

// ofTxn returns a request of a transaction whose home is in another range.
func ofTxn(op kv.Op, steps ...kv.Step) kv.Request {
	id := kv.TxnID{Client: 7, Seq: 1}
	txn := kv.Txn{Steps: steps, ID: id, Holder: id, Home: stored("home")}
	return kv.Request{Op: op, Key: stored("k"), End: stored("l"), Value: txn.Append(nil)}
}

func (f *fixture) resolveAsCommitted() Result {
	resolve := ofTxn(kv.OpResolve)
	resolve.Revision = f.stamp
	f.stamp++
	return f.write(resolve)[0]
}

func TestATTLInATransactionCountsFromItsArrivalWhenRevisionsLagBehindTime(t *testing.T) {
	const ttl, lag = kv.Revision(time.Second), kv.Revision(5 * time.Second)
	for name, op := range map[string]kv.Op{"in one range": kv.OpTxn, "across ranges": kv.OpPrepare} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			c := f.command(ofTxn(op, kv.Step{Op: kv.OpPut, Key: stored("k"), Value: []byte("held"), Delta: int64(ttl)}))
			c.Time = c.Stamp + lag
			if expect(t, "its code", f.apply(c)[0].Results[0].Code, kv.OK); op == kv.OpPrepare {
				f.restart()
				expect(t, "the resolution's code", f.resolveAsCommitted().Code, kv.OK)
			}
			view := f.store.Rows()
			defer view.Close()
			expect(t, "the deadline", view.Get(stored("k"), 0).Expires, c.Time+ttl)
		})
	}
}

func TestAClosedRangeRefusesWritesButSettlesItsLocks(t *testing.T) {
	f := newFixture(t)
	locked := kv.Step{Op: kv.OpPut, Key: stored("k"), Value: []byte("locked")}
	expect(t, "the lock's code", f.write(ofTxn(kv.OpPrepare, locked))[0].Code, kv.OK)
	f.apply(Command{Kind: SetSchema, Epoch: 1, Schema: kv.Schema{Version: 1, Closed: true}})
	f.restart()
	late := kv.Step{Op: kv.OpPut, Key: stored("k2"), Value: []byte("late")}
	for _, result := range f.write(put("k2", "late"), ofTxn(kv.OpTxn, late), ofTxn(kv.OpPrepare, late)) {
		expect(t, "a late write's code", result.Code, kv.NoKeyspace)
	}
	expect(t, "the resolution's code", f.resolveAsCommitted().Code, kv.OK)
	expect(t, "the values", []string{f.value("k"), f.value("k2")}, []string{"locked", ""})
}
