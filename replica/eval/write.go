package eval

import (
	"strconv"

	"github.com/rangekv/rangekv/change"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rangestore"
)

// Result is what came of one write. Its fields are those of a kv.Reply.
type Result struct {
	Code     kv.Code
	Revision kv.Revision
	Number   int64
}

// Written is a version that a key has been given.
type Written struct {
	Key string
	rangestore.Version
}

// write applies each write on its own: one that fails changes nothing and
// spares the others.
func (m *Machine) write(batch *rangestore.Batch, c *Command) []Result {
	if len(c.Writes) == 0 {
		return nil
	}
	retries, ages := m.retryTable(batch), &m.state.Retries
	results := make([]Result, len(c.Writes))
	batch.Store().Prefetch(len(c.Writes), func(i int) string { return c.Writes[i].Key })
	for i, w := range c.Writes {
		revision := c.Stamp + kv.Revision(i)
		if !w.RoutedBy(&m.state.Descriptor) || m.state.Change.Phase == change.Frozen {
			results[i] = Result{Code: kv.Redirect}
			continue
		}
		if w.Repeatable() {
			results[i] = m.evaluate(batch, w, revision)
			continue
		}
		earlier, repeated := retries.find(w.Origin)
		switch {
		case repeated:
			results[i] = earlier
		case w.Origin.Known < ages.Floor || retries.acknowledged(w.Origin):
			results[i] = Result{Code: kv.Forgotten, Revision: revision}
		default:
			if results[i] = m.evaluate(batch, w, revision); results[i].Code != kv.Locked {
				retries.add(w.Origin, c.Stamp, results[i])
				ages.Oldest = oldest(ages.Oldest, c.Stamp)
			}
		}
	}
	if retries.save(batch); m.pending != nil && m.pending.changed {
		m.state.Pending = m.pending.ages()
	}
	return results
}

func (m *Machine) evaluate(batch *rangestore.Batch, w *kv.Request, revision kv.Revision) Result {
	switch {
	case !w.Op.IsWrite():
		return Result{Code: kv.Invalid}
	case m.state.Indexing.Closed && !w.Op.Settles():
		return Result{Code: kv.NoKeyspace}
	case !w.Op.IsPlainWrite():
		return m.transact(batch, w, revision)
	}
	step := kv.Step{Op: w.Op, Key: w.Key, Value: w.Value, Delta: w.Delta}
	// The ages may not show a lock that this entry took, but then the table is loaded.
	if (m.pending != nil || m.state.Pending.Lock != 0) && m.obstructs(batch, step) {
		return Result{Code: kv.Locked}
	}
	old := m.current(batch, w.Key, revision)
	result, row := Result{Revision: revision}, rowOf(old)
	// A node's own delete is an expiry.
	switch expiry := w.Origin.Client == 0 && w.Op == kv.OpDelete; {
	case !expiry && m.needsCover(w, old):
		return Result{Code: kv.Uncovered}
	case !w.Flags.Holds(w.Revision, row.Revision):
		return Result{Code: kv.ConditionFailed, Revision: row.Revision}
	case expiry && revision < old.Expires:
		return Result{Code: kv.Unavailable} // its clock is ahead of the oracle's, and it will ask again
	case expiry:
		m.orphan(revision)
	case w.Op == kv.OpIncr:
		if result.Number, result.Code = kv.IncrementAt(w.Key, row, w.Delta); result.Code != kv.OK {
			return result
		}
		if step.Value, step.Stripes = strconv.AppendInt(nil, result.Number, 10), old.Stripes; old.Stripes > 0 {
			result.Code, result.Number = kv.Partial, int64(old.Stripes)
		}
	}
	m.put(batch, &step, old, revision, m.entry.Time)
	return result
}

func (m *Machine) obstructs(batch *rangestore.Batch, step kv.Step) bool {
	pending := m.pendingTable(batch)
	if len(pending.records) == 0 {
		return false
	}
	locked, _ := pending.obstructs(&step, kv.TxnID{})
	return locked
}

func rowOf(version rangestore.Version) kv.Row {
	if !version.Live() {
		return kv.Row{}
	}
	return version.Row("")
}

// newest returns a key's version as readers see it.
func (m *Machine) newest(batch *rangestore.Batch, key string) rangestore.Version {
	return m.state.Erasures.Mask(key, batch.Get(key), 0)
}

// current returns the version that a write at a revision replaces. If an earlier
// erasure has hidden the key, it first makes that delete.
func (m *Machine) current(batch *rangestore.Batch, key string, revision kv.Revision) rangestore.Version {
	old := batch.Get(key)
	if masked := m.state.Erasures.Mask(key, old, 0); masked.Revision != old.Revision && masked.Revision != revision {
		m.store(batch, key, old, masked)
		return masked
	}
	return old
}

// put makes one of the effects that a kv.Evaluation describes, which arrived at a cluster time.
func (m *Machine) put(batch *rangestore.Batch, effect *kv.Step, old rangestore.Version, revision, arrived kv.Revision) {
	version := rangestore.Version{Revision: revision, Value: effect.Value, Stripes: effect.Stripes}
	switch {
	case effect.Op == kv.OpDelete && !old.Live():
		return
	case effect.Op == kv.OpDelete:
		version = rangestore.Version{Revision: revision, Deleted: true}
	case effect.Op == kv.OpIncr:
		version.Expires = old.Expires
	case effect.Delta > 0:
		// Revisions can fall behind time while the oracle waits for its ceiling.
		version.Expires = max(revision, arrived) + kv.Revision(effect.Delta)
	case effect.Delta < 0:
		version.Expires = kv.Revision(-effect.Delta) // it came from kv.Until
	}
	m.store(batch, effect.Key, old, version)
}

// store is the one way in which a user's row changes. A version at the old one's revision only changes its lock.
func (m *Machine) store(batch *rangestore.Batch, key string, old, version rangestore.Version) {
	m.account(key, old, version)
	if batch.Replace(key, old, version); version.Revision == old.Revision {
		return
	}
	m.keepEntries(batch, key, old, version)
	if m.state.Newest = max(m.state.Newest, version.Revision); old.Revision != 0 {
		m.state.History.add(version.Revision)
	}
	if m.applied.Watched || version.Expires != 0 {
		m.applied.Written = append(m.applied.Written, Written{key, version})
	}
}

func (m *Machine) writeSystem(batch *rangestore.Batch, c *Command, revision kv.Revision) {
	for _, w := range c.Writes {
		var version rangestore.Version
		if w.Op == kv.OpPut {
			version = rangestore.Version{Revision: revision, Value: w.Value}
		}
		m.account(w.Key, batch.Get(w.Key), version)
		batch.Overwrite(w.Key, version)
	}
}

func (m *Machine) account(key string, old, version rangestore.Version) {
	delta := usageOf(key, version).Minus(usageOf(key, old))
	m.state.Usage = m.state.Usage.Plus(delta)
	if m.state.Change.Capture(key, delta) {
		m.caught = appendEffect(m.caught, key, version)
	}
}

func usageOf[T string | []byte](key T, version rangestore.Version) kv.Usage {
	if !version.Live() {
		return kv.Usage{}
	}
	usage := kv.UsageOf(len(key)-kv.PrefixBytes(key), len(version.Value))
	if version.Expires != 0 {
		usage.Expiring = 1
	}
	usage.Striped = int64(min(version.Stripes, 1))
	return usage
}
