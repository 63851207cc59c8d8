package access

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rangekv/rangekv/internal/txn"
	"github.com/rangekv/rangekv/kv"
)

// covering is a transaction with all that its keys' global indexes and stripes need.
type covering struct {
	// steps begin with those given, in their places.
	steps []kv.Step
	// read are those added that can conflict.
	read []kv.Step
	// at, unless zero, is the snapshot that the rows to be indexed came from.
	at kv.Revision
	// refusal is why it cannot commit, if that is known already.
	refusal error
}

// cover completes steps. It looks for striped counters among their keys only if it is wary.
func (c Caller) cover(given []kv.Step, wary bool) (plan covering, err error) {
	plan.steps = given
	var keyspaces []*kv.Keyspace
	for i := range given {
		if i > 0 && kv.KeyspaceOf(given[i].Key) == kv.KeyspaceOf(given[i-1].Key) {
			continue
		}
		if k := c.keyspaceOf(given[i].Key); k != nil && (k.Stripes > 0 || k.KeepsEntries()) && !slices.ContainsFunc(keyspaces, func(o *kv.Keyspace) bool { return o.ID == k.ID }) {
			keyspaces = append(keyspaces, k)
		}
	}
	if keyspaces != nil {
		plan.steps = slices.Clone(given)
	}
	for _, keyspace := range keyspaces {
		if keyspace.Stripes > 0 {
			err = cmp.Or(err, c.coverStripes(&plan, len(given), keyspace, wary))
		}
		if keyspace.KeepsEntries() {
			err = cmp.Or(err, c.coverEntries(&plan, given, keyspace))
		}
	}
	if plan.steps = append(plan.steps, plan.read...); len(plan.steps) > len(given) && err == nil {
		if bytes := encodedBytes(plan.steps); bytes > kv.MaxEncodedTxnBytes {
			err = kv.Errorf(kv.TooLarge, "with the entries of its indexes, the transaction is %d bytes: the limit is %d (24 MiB)", bytes, kv.MaxEncodedTxnBytes)
		}
	}
	return plan, err
}

// encodedBytes returns a little more than steps take in requests.
func encodedBytes(steps []kv.Step) (bytes int) {
	const stepOverhead = 40
	for i := range steps {
		bytes += steps[i].Size() + stepOverhead
	}
	return bytes
}

// coverStripes has a put or a delete of a counter remove its stripes, and a condition on its revision heed them.
func (c Caller) coverStripes(plan *covering, given int, keyspace *kv.Keyspace, wary bool) error {
	var suspects []int
	var keys []string
	for i := range given {
		switch step := plan.steps[i]; {
		case kv.KeyspaceOf(step.Key) != keyspace.ID:
		case step.Op == kv.OpErase:
			start, end := step.Region().Bounds()
			plan.steps[i].Flags |= kv.Covered
			plan.steps = append(plan.steps, step.Over(keyspace.ID.Stripes().Across(kv.MaxStripes, start, end)))
		case wary && (step.Op == kv.OpPut || step.Op == kv.OpDelete || step.Op == kv.OpCheck && step.Revision != 0):
			suspects, keys = append(suspects, i), append(keys, step.Key)
		}
	}
	if keys == nil {
		return nil
	}
	at, err := c.Now()
	if err != nil {
		return err
	}
	return c.fetch(keys, at, kv.KeysOnly, func(n int, row kv.Row) bool {
		switch i, step := suspects[n], &plan.steps[suspects[n]]; {
		case row.Stripes == 0:
		case step.Op != kv.OpCheck:
			step.Flags |= kv.Covered
			for stripe := range kv.MaxStripes { // it may have gained some by then
				plan.steps = append(plan.steps, kv.Step{Op: kv.OpDelete, Key: stripeKey(keyspace.ID, row.Key, stripe)})
			}
		case step.Flags.Holds(step.Revision, row.Revision):
			step.Flags, step.Revision, plan.read = kv.IfPresent, 0, append(plan.read, unchanged(step.Key, row, at)...)
		default:
			plan.refusal = cmp.Or(plan.refusal, txn.StepError(plan.steps, i, kv.ConditionFailed, row.Revision))
		}
		return true
	})
}

// retermed is a row whose term in an index goes from one to another. Either may be none.
type retermed struct {
	userKey   string
	old, next kv.Term
}

// coverEntries adds the changes of a keyspace's global indexes.
func (c Caller) coverEntries(plan *covering, given []kv.Step, keyspace *kv.Keyspace) error {
	e := kv.Evaluation{Revision: 1, Base: func(string) kv.Row { return kv.Row{} }}
	for i := range given {
		step := &given[i]
		if !step.Writes() || kv.KeyspaceOf(step.Key) != keyspace.ID {
			continue
		}
		// A counter has no term, so an increment can change one only if an earlier step cleared its key.
		if _, written := e.Get(step.Key); written || step.Op != kv.OpIncr {
			e.Take(step)
		}
	}
	var keys []string
	for _, effect := range e.Effects {
		keys = append(keys, effect.Key)
	}
	changes := make([][]retermed, len(keyspace.Indexes))
	// The ranges check these terms as they commit, so they need be of no snapshot.
	err := c.fetch(keys, 0, 0, func(i int, old kv.Row) bool {
		next, _ := e.Get(keys[i])
		for n := range keyspace.Indexes {
			if x := &keyspace.Indexes[n]; x.Kept() {
				if change := (retermed{old.Key, x.Field.Of(old.Value), x.Field.Of(next.Value)}); change.old != change.next {
					changes[n], plan.steps = append(changes[n], change), append(plan.steps, kv.Cover(x.ID, keys[i], change.old, change.next))
				}
			}
		}
		return true
	})
	for n := range keyspace.Indexes {
		if err == nil && changes[n] != nil {
			err = c.changeEntries(plan, keyspace, &keyspace.Indexes[n], changes[n], e.Get)
		}
	}
	return err
}

// changeEntries adds the changes of one index. Written gives the rows that the transaction leaves.
func (c Caller) changeEntries(plan *covering, keyspace *kv.Keyspace, x *kv.Index, changes []retermed, written func(key string) (kv.Row, bool)) error {
	owners, err := c.claimTerms(plan, keyspace, x, changes, written)
	// Deletes come first, since a unique term may pass from one of these rows to another.
	for _, change := range changes {
		if key, _ := x.Entry(change.old, change.userKey); change.old != "" && (!x.Unique || owners[change.old] == change.userKey) {
			plan.steps = append(plan.steps, kv.Step{Op: kv.OpDelete, Key: key})
		}
	}
	for _, change := range changes {
		if key, value := x.Entry(change.next, change.userKey); change.next != "" {
			plan.steps = append(plan.steps, kv.Step{Op: kv.OpPut, Key: key, Value: value})
		}
	}
	return err
}

// claimTerms refuses changes that would give two rows one term of a unique index.
// It returns the user's key that each of the terms has in its entry now.
func (c Caller) claimTerms(plan *covering, keyspace *kv.Keyspace, x *kv.Index, changes []retermed, written func(key string) (kv.Row, bool),
) (owners map[kv.Term]string, err error) {
	if !x.Unique {
		return nil, nil
	}
	refuse := func(first, second string) {
		other := fmt.Sprintf("%.80q", first)
		if !c.Grant.Shows(first) {
			other = "a key that the token may not see"
		}
		plan.refusal = cmp.Or(plan.refusal, kv.Errorf(kv.Duplicate, "%s and %.80q have the same %s, and the index %s is unique", other, second, x.Field, x.Name))
	}
	at := plan.at
	if at == 0 {
		if at, err = c.Now(); err != nil {
			return nil, err
		}
	}
	var entries []string
	claims := map[kv.Term]string{}
	for _, change := range changes {
		if other, taken := claims[change.next]; taken && change.next != "" {
			refuse(other, change.userKey)
		}
		claims[change.next] = change.userKey
		for _, term := range []kv.Term{change.old, change.next} {
			if key, _ := x.Entry(term, ""); term != "" {
				entries, plan.read = append(entries, key), append(plan.read, kv.Step{Op: kv.OpUnchanged, Key: key, Revision: at})
			}
		}
	}
	// An entry may have outlived its row, so the row itself has the last word.
	var rivals []string
	var wanted []kv.Term
	owners = map[kv.Term]string{}
	err = c.fetch(entries, at, 0, func(_ int, entry kv.Row) bool {
		term, owner := x.ReadEntry(entry)
		if claimant, claimed := claims[term]; claimed && entry.Revision != 0 && claimant != owner {
			rivals, wanted = append(rivals, keyspace.Key(owner)), append(wanted, term)
		}
		owners[term] = owner
		return true
	})
	return owners, cmp.Or(err, c.fetch(rivals, at, 0, func(i int, rival kv.Row) bool {
		value := rival.Value
		if row, ok := written(rivals[i]); ok {
			value = row.Value
		}
		if x.Field.Of(value) == wanted[i] {
			refuse(rival.Key, claims[wanted[i]])
		}
		return true
	}))
}
