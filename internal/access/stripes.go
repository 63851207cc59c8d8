package access

import (
	"cmp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/rangekv/rangekv/kv"
)

// A striped counter is the sum of its own row, which says how many stripes it
// has, and of a row in each of that many partitions of another keyspace. Those
// exist just as long as it has them, so an increment that finds one is safe.

func stripeKey(keyspace kv.KeyspaceID, userKey string, stripe int) string {
	return keyspace.Stripes().PartitionKey(stripe, userKey)
}

func stripeKeys(keyspace kv.KeyspaceID, row kv.Row) (keys []string) {
	for stripe := range int(row.Stripes) {
		keys = append(keys, stripeKey(keyspace, row.Key, stripe))
	}
	return keys
}

// sum makes a counter's row whole.
func sum(row kv.Row, stripes []kv.Row) kv.Row {
	total, _ := kv.Increment(row, 0)
	for _, stripe := range stripes {
		n, _ := kv.Increment(stripe, 0)
		total, row.Revision = total+n, max(row.Revision, stripe.Revision)
	}
	if len(row.Value) > 0 { // it has none if only keys were asked for
		row.Value = strconv.AppendInt(nil, total, 10)
	}
	return row
}

func (c Caller) addStripes(keyspace kv.KeyspaceID, row *kv.Row, at kv.Revision) error {
	stripes, err := c.fetchAll(stripeKeys(keyspace, *row), at)
	*row = sum(*row, stripes)
	return err
}

// Counters remembers which counters were last seen to have stripes. It is safe for concurrent use.
type Counters struct {
	stripes sync.Map // of *rotation, by stored key
}

type rotation struct {
	stripes uint8
	turn    atomic.Uint64
}

// recountEvery is how often an increment goes to the counter's own row, which says how many stripes it has now.
const recountEvery = 127

func (c *Counters) saw(key string, stripes uint8) {
	if stripes == 0 {
		c.stripes.Delete(key)
	} else if known, ok := c.stripes.Load(key); !ok || known.(*rotation).stripes != stripes {
		c.stripes.Store(strings.Clone(key), &rotation{stripes: stripes})
	}
}

// next returns the stored key of the stripe whose turn it is, unless it is the turn of the counter's own row.
func (c *Counters) next(key string) (string, bool) {
	known, ok := c.stripes.Load(key)
	if !ok {
		return "", false
	}
	r := known.(*rotation)
	turn := r.turn.Add(1)
	return stripeKey(kv.KeyspaceOf(key), kv.UserKey(key), int(turn%uint64(r.stripes))), turn%recountEvery != 0
}

// Stripe spreads a counter over some stripes or, with one, makes it an ordinary key.
func (c Caller) Stripe(name, userKey string, stripes int) error {
	if stripes < 1 || stripes > kv.MaxStripes {
		return kv.Errorf(kv.Invalid, "a counter cannot have %d stripes: give 2 to %d, or 1 for none", stripes, kv.MaxStripes)
	}
	if err := kv.CheckKeySize(len(userKey)); err != nil {
		return err
	}
	keyspace, err := c.freshKeyspace(name)
	if err = cmp.Or(err, c.limits().CheckKey(kv.Administer, userKey)); err != nil {
		return err
	}
	if c.delegates() {
		_, err := (&delegate{Caller: c}).ask(&errand{kind: stripeErrand, keyspace: keyspace.Name, key: userKey, count: int64(stripes)})
		return err
	}
	key := keyspace.Key(userKey)
	if stripes == 1 {
		stripes = 0
	} else if reply := c.Do(kv.Request{Op: kv.OpAllowStripes, Key: key, Limit: int64(stripes)}); reply.Code != kv.OK {
		return reply.Err()
	}
	return c.contend(func(holder kv.TxnID) ([]kv.Step, error) {
		steps, err := c.restripe(key, stripes)
		if err == nil && steps != nil {
			_, err = c.commit(kv.Txn{Steps: steps, Holder: holder})
		}
		return steps, err
	})
}

// restripe returns the transaction that gives a counter some stripes, or nil if it has them.
func (c Caller) restripe(key string, stripes int) ([]kv.Step, error) {
	at, err := c.Now()
	if err != nil {
		return nil, err
	}
	row, err := c.get(key, at)
	total, code := kv.Increment(row, 0)
	switch {
	case err != nil || int(row.Stripes) == stripes:
		return nil, err
	case code != kv.OK:
		return nil, (&kv.Reply{Code: code}).Err()
	case stripes > 0 && (total <= -kv.MaxStriped || total >= kv.MaxStriped):
		return nil, kv.Errorf(kv.Overflow, "the counter is %d, and one that is striped must stay within 2^62 of zero", total)
	}
	steps := append(unchanged(key, row, at), kv.Step{
		Op: kv.OpPut, Flags: kv.Covered, Key: key, Value: strconv.AppendInt(nil, total, 10), Stripes: uint8(stripes),
	})
	for stripe := range max(stripes, int(row.Stripes)) {
		step := kv.Step{Op: kv.OpDelete, Key: stripeKey(kv.KeyspaceOf(key), row.Key, stripe)}
		if stripe < stripes {
			step.Op, step.Value = kv.OpPut, []byte("0")
		}
		steps = append(steps, step)
	}
	return steps, nil
}

// unchanged returns the steps that require a stored key's row, and any stripes of it, to be as they were.
func unchanged(key string, row kv.Row, at kv.Revision) (steps []kv.Step) {
	for _, key := range append(stripeKeys(kv.KeyspaceOf(key), row), key) {
		steps = append(steps, kv.Step{Op: kv.OpUnchanged, Key: key, Revision: at})
	}
	return steps
}
