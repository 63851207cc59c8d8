package integration

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/rangekv/rangekv/client"
	"github.com/rangekv/rangekv/internal/history"
	"github.com/rangekv/rangekv/kv"
)

// txnShare is the part of a history's operations that are transactions.
const txnShare = 0.35

func TestHistoriesAreLinearizableThroughSplitsAndKills(t *testing.T) {
	t.Parallel()
	const groups, step = 4, 300
	f := startCluster(t)
	// Each client has its own cache to go stale.
	clients := []*client.Client{f.client, f.dial(f.Addrs()), f.dial(f.Addrs())}
	callers := make([]history.Caller, 9)
	for i := range callers {
		callers[i] = history.Caller{ID: i, Groups: groups, TxnShare: txnShare, Rand: rand.New(rand.NewPCG(rand.Uint64(), 0))}
	}
	var h history.History
	l := f.startLoad(len(callers), gently, func(i int) error {
		out, err := record(f.ctx, &h, i, clients[i%len(clients)], "", callers[i].Next())
		callers[i].Saw(out)
		if out.Code == kv.NotFound || out.Code == kv.ConditionFailed {
			return nil
		}
		return err
	})
	// Boundaries within a group make its scans cross ranges.
	boundaries := []string{history.Key(2, 2), history.Key(0, 1), history.Key(1, 3), history.Key(2, 1)}
	l.disturb(step, boundaries...)
	l.stop()

	if counts, least := h.Counts(), 3*step*len(boundaries); counts.Known < least {
		t.Errorf("the history has %+v, want at least %d known", counts, least)
	}
	if counts := h.Counts(); counts.Transactions < counts.Known/10 {
		t.Errorf("the history has %+v, want a tenth to be transactions", counts)
	}
	must(t, h.Check(patience))
	f.check()
}

// record adds an operation to a history, whose keys are stored under a prefix.
func record(ctx context.Context, h *history.History, caller int, c *client.Client, prefix string, in history.Input) (history.Output, error) {
	end := h.Begin(caller, in)
	out, err := perform(ctx, c, prefix, in)
	for i, row := range out.Rows {
		out.Rows[i].Key = strings.TrimPrefix(row.Key, prefix)
	}
	out.Code = kv.CodeOf(err)
	end(out)
	return out, err
}

func perform(ctx context.Context, c *client.Client, prefix string, in history.Input) (out history.Output, err error) {
	key := prefix + in.Key()
	var conditions []client.WriteOption
	if in.Conditional {
		conditions = append(conditions, client.IfRevision(in.Revision))
	}
	switch in.Op {
	case kv.OpGet:
		var item client.Item
		if item, err = c.Get(ctx, key); err == nil {
			out.Rows = []kv.Row{rowOf(item)}
		}
	case kv.OpPut:
		_, err = c.Put(ctx, key, []byte(in.Value), conditions...)
	case kv.OpDelete:
		err = c.Delete(ctx, key, conditions...)
	case kv.OpIncr:
		out.Number, err = c.Incr(ctx, key, 1)
	case kv.OpTxn:
		out.Rows, err = transact(ctx, c, prefix, in)
	case kv.OpScan:
		var options []client.ReadOption
		if in.Reverse {
			options = append(options, client.Reverse())
		}
		for item, err := range c.Scan(ctx, client.Prefix(prefix+history.GroupPrefix(in.Group)), options...) {
			if err != nil {
				return history.Output{}, err
			}
			out.Rows = append(out.Rows, rowOf(item))
		}
	default:
		err = fmt.Errorf("no way to perform operation %d", in.Op)
	}
	return out, err
}

// transact returns what a transaction's reads found.
func transact(ctx context.Context, c *client.Client, prefix string, in history.Input) (rows []kv.Row, err error) {
	if in.Interactive {
		err = c.Txn(ctx, func(tx *client.Txn) (err error) {
			rows, err = interact(tx, prefix, in.Steps)
			return err
		})
		return rows, err
	}
	var keys []string
	var ops []client.Op
	for _, step := range in.Steps {
		key := prefix + step.Key()
		keys, ops = append(keys, key), append(ops, map[kv.Op]client.Op{
			kv.OpCheck: client.If(key, client.IfRevision(step.Revision)), kv.OpGet: client.Get(key),
			kv.OpPut: client.Put(key, []byte(step.Value)), kv.OpDelete: client.Delete(key), kv.OpIncr: client.Incr(key, 1),
		}[step.Op])
	}
	var result client.Result
	if in.Writes() {
		result, err = c.Apply(ctx, ops...)
	} else {
		result.Items, err = c.GetMany(ctx, keys)
	}
	for _, item := range result.Items {
		rows = append(rows, rowOf(item))
	}
	return in.Found(rows), err
}

func interact(tx *client.Txn, prefix string, steps []history.Input) (rows []kv.Row, err error) {
	for _, step := range steps {
		switch key := prefix + step.Key(); step.Op {
		case kv.OpGet:
			var item client.Item
			if item, err = tx.Get(key); err == nil {
				rows = append(rows, rowOf(item))
			}
		case kv.OpScan:
			for item, err := range tx.Scan(client.Prefix(prefix + history.GroupPrefix(step.Group))) {
				if err != nil {
					return nil, err
				}
				rows = append(rows, rowOf(item))
			}
		case kv.OpPut:
			err = tx.Put(key, []byte(step.Value))
		case kv.OpDelete:
			err = tx.Delete(key)
		default:
			_, err = tx.Incr(key, 1)
		}
		if err != nil && !errors.Is(err, client.ErrNotFound) {
			return nil, err
		}
	}
	return rows, nil
}

func TestIncrementsSumExactlyThroughSplitsAndKills(t *testing.T) {
	t.Parallel()
	const callers, counters = 64, 4
	f := startCluster(t)
	counter := func(caller int) string { return numbered("counter", caller%counters) }
	var results [callers][]int64
	l := f.startLoad(callers, gently, func(caller int) error {
		n, err := f.client.Incr(f.ctx, counter(caller), 1)
		results[caller] = append(results[caller], n)
		return err
	})
	l.disturb(10*callers, counter(2), counter(1), counter(3))
	l.stop()

	byCounter := map[string][]int64{}
	for caller, returned := range results {
		byCounter[counter(caller)] = append(byCounter[counter(caller)], returned...)
	}
	for key, returned := range byCounter {
		f.wantValue(f.client, key, fmt.Sprint(len(returned)))
		slices.Sort(returned)
		for i, n := range returned {
			if n != int64(i+1) {
				t.Fatalf("increment %d of %s returned %d", i+1, key, n)
			}
		}
	}
	f.check()
}

func rowOf(item client.Item) kv.Row {
	return kv.Row{Key: item.Key, Value: item.Value, Revision: item.Revision}
}
