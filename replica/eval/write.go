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
	if !w.Flags.Holds(w.Revision, row.Revision) {
		return Result{Code: kv.ConditionFailed, Revision: row.Revision}
	}
	// A node's own delete is an expiry, and its clock may be ahead of the oracle's. It will ask again.
	if w.Origin.Client == 0 && w.Op == kv.OpDelete && revision < old.Expires {
		return Result{Code: kv.Unavailable}
	}
	if w.Op == kv.OpIncr {
		if result.Number, result.Code = kv.Increment(row, w.Delta); result.Code != kv.OK {
			return result
		}
		step.Value = strconv.AppendInt(nil, result.Number, 10)
	}
	m.put(batch, &step, old, revision)
	return result
}

func (m *Machine) obstructs(batch *rangestore.Batch, step kv.Step) bool {
	pending := m.pendingTable(batch)
	return len(pending.records) > 0 && pending.obstructs(&step, kv.TxnID{})
}

func rowOf(version rangestore.Version) kv.Row {
	if !version.Live() {
		return kv.Row{}
	}
	return kv.Row{Value: version.Value, Revision: version.Revision}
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

// put makes one of the effects that a kv.Evaluation describes.
func (m *Machine) put(batch *rangestore.Batch, effect *kv.Step, old rangestore.Version, revision kv.Revision) {
	version := rangestore.Version{Revision: revision, Value: effect.Value}
	switch {
	case effect.Op == kv.OpDelete && !old.Live():
		return
	case effect.Op == kv.OpDelete:
		version = rangestore.Version{Revision: revision, Deleted: true}
	case effect.Op == kv.OpIncr:
		version.Expires = old.Expires
	case effect.Delta > 0:
		// Revisions can fall behind time while the oracle waits for its ceiling.
		version.Expires = max(revision, m.entry.Time) + kv.Revision(effect.Delta)
	}
	m.store(batch, effect.Key, old, version)
}

// store is the one way in which a user's row changes. A version at the old one's revision only changes its lock.
func (m *Machine) store(batch *rangestore.Batch, key string, old, version rangestore.Version) {
	m.account(key, old, version)
	if batch.Replace(key, old, version); version.Revision == old.Revision {
		return
	}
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
	delta := usageOf(len(key), version).Minus(usageOf(len(key), old))
	m.state.Usage = m.state.Usage.Plus(delta)
	if m.state.Change.Capture(key, delta) {
		m.caught = appendEffect(m.caught, key, version)
	}
}

func usageOf(keyBytes int, version rangestore.Version) kv.Usage {
	if !version.Live() {
		return kv.Usage{}
	}
	usage := kv.UsageOf(keyBytes, len(version.Value))
	if version.Expires != 0 {
		usage.Expiring = 1
	}
	return usage
}
