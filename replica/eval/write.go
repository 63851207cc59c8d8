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

// write applies each write on its own: one that fails changes nothing and
// spares the others.
func (m *Machine) write(batch *rangestore.Batch, c *Command, index uint64) []Result {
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
		earlier, repeated := retries.find(w.Origin)
		switch {
		case repeated:
			results[i] = earlier
		case w.Origin.Known < ages.Floor || retries.acknowledged(w.Origin):
			results[i] = Result{Code: kv.Forgotten, Revision: revision}
		default:
			results[i] = m.evaluate(batch, w, revision)
			retries.add(w.Origin, c.Stamp, results[i])
			if ages.Oldest == 0 {
				ages.Oldest = c.Stamp
			}
		}
	}
	retries.save(batch)
	if len(m.caught) > 0 {
		m.logCaught(batch, index, false)
	}
	return results
}

func (m *Machine) evaluate(batch *rangestore.Batch, w *kv.Request, revision kv.Revision) Result {
	if !w.Op.IsWrite() {
		return Result{Code: kv.Invalid}
	}
	old := batch.Get(w.Key)
	var current kv.Revision
	if old.Live() {
		current = old.Revision
	}
	if w.Flags&kv.IfRevision != 0 && w.Revision != current || w.Flags&kv.IfPresent != 0 && current == 0 {
		return Result{Code: kv.ConditionFailed, Revision: current}
	}
	result := Result{Revision: revision}
	version := rangestore.Version{Revision: revision}
	switch w.Op {
	case kv.OpDelete:
		if !old.Live() {
			return result
		}
		version.Deleted = true
	case kv.OpIncr:
		if result.Number, result.Code = increment(old, w.Delta); result.Code != kv.OK {
			return result
		}
		version.Value = strconv.AppendInt(nil, result.Number, 10)
	default:
		version.Value = w.Value
	}
	if old.Revision != 0 {
		m.state.History.add(revision)
	}
	m.account(w.Key, old, version)
	batch.Replace(w.Key, old, version)
	return result
}

// increment returns the counter's new value or, with Overflow, its old one.
func increment(counter rangestore.Version, delta int64) (int64, kv.Code) {
	var n int64
	if counter.Live() {
		const longest = len("-9223372036854775808")
		if len(counter.Value) > longest {
			return 0, kv.NotCounter
		}
		var err error
		if n, err = strconv.ParseInt(string(counter.Value), 10, 64); err != nil {
			return 0, kv.NotCounter
		}
	}
	if sum := n + delta; (sum > n) == (delta > 0) {
		return sum, kv.OK
	}
	return n, kv.Overflow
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
	return kv.UsageOf(keyBytes, len(version.Value))
}
