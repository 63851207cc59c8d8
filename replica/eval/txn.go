package eval

import (
	"slices"
	"strings"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rangestore"
)

// A transaction within one range is one OpTxn. Across ranges, an OpPrepare locks
// each part but the first. The OpTxn of the first is stamped after that, and
// decides. An OpResolve then writes or drops each locked part.

func (m *Machine) transact(batch *rangestore.Batch, w *kv.Request, revision kv.Revision) Result {
	txn, err := kv.DecodeTxn(w.Value)
	if err != nil {
		return Result{Code: kv.Invalid}
	}
	if w.End > m.state.Descriptor.Span.End {
		return Result{Code: kv.Straddles}
	}
	if txn.Once.Client != 0 && w.Op != kv.OpPrepare {
		if earlier, repeated := m.retries.find(txn.Once); repeated {
			return Result{Code: kv.Repeated, Revision: earlier.Revision}
		}
	}
	prefetch(batch, txn.Steps)
	pending := m.pendingTable(batch)
	decision := pending.records[pendingName(txn.ID, true)]
	switch {
	case w.Op == kv.OpResolve:
		m.resolve(batch, pending.records[pendingName(txn.ID, false)], w.Revision)
	case w.Op == kv.OpRenew:
		if p := pending.records[pendingName(txn.ID, false)]; p != nil && !p.writes() {
			pending.remove(batch, p)
			p.Revision = revision
			pending.add(batch, p)
		}
	case w.Op == kv.OpForget:
		if decision != nil && (decision.Phase == Committed || revision > decision.Revision+kv.CommitWithin) {
			pending.remove(batch, decision)
		}
	case w.Op == kv.OpAbort && decision == nil:
		pending.add(batch, &Pending{ID: txn.ID, Home: w.Key, Phase: Aborted, Revision: revision})
	case w.Op == kv.OpAbort && decision.Phase == Committed:
		return Result{Revision: decision.Revision}
	case w.Op == kv.OpAbort:
	case w.Op == kv.OpTxn && len(txn.Locked) > 0 && (decision != nil || revision > txn.Deadline):
		return Result{Code: kv.Overtaken}
	default:
		return m.take(batch, w.Op, txn, revision)
	}
	return Result{}
}

func prefetch(batch *rangestore.Batch, steps []kv.Step) {
	batch.Store().Prefetch(len(steps), func(i int) string { return steps[i].Key })
}

// take evaluates a transaction's steps, and then commits them or locks them.
func (m *Machine) take(batch *rangestore.Batch, op kv.Op, txn *kv.Txn, revision kv.Revision) Result {
	// A conflict is final, so it is not worth waiting to find.
	if i := m.firstChanged(batch, txn.Steps); i >= 0 {
		return Result{Code: kv.Conflict, Number: int64(i)}
	}
	if code := m.obstruction(op, txn); code != kv.OK {
		return Result{Code: code}
	}
	e := kv.Evaluation{Revision: revision, ReadBytes: txn.ReadBytes, Effects: make([]kv.Step, 0, len(txn.Steps)), Base: func(key string) kv.Row {
		return rowOf(m.newest(batch, key))
	}}
	for i := range txn.Steps {
		step := &txn.Steps[i]
		if m.missesStripes(batch, step) {
			return Result{Code: kv.Uncovered}
		}
		if step.Stripes > 0 && m.newest(batch, step.Key).Expires != 0 {
			return Result{Code: kv.Refused, Number: int64(i)}
		}
		if row, code := e.Take(step); code != kv.OK {
			return Result{Code: code, Revision: row.Revision, Number: int64(i)}
		}
	}
	if m.missesEntries(batch, txn.Steps, e.Effects) {
		return Result{Code: kv.Uncovered}
	}
	writes := e.Effects
	if len(e.Erased) > 0 {
		writes = append(e.Erased, writes...)
	}
	if op == kv.OpPrepare {
		m.lock(batch, txn, writes, revision)
		return Result{Revision: revision, Number: e.ReadBytes}
	}
	m.commit(batch, writes, revision, m.entry.Time)
	if len(txn.Locked) > 0 {
		m.pending.add(batch, &Pending{ID: txn.ID, Home: txn.Home, Locked: txn.Locked, Phase: Committed, Revision: revision})
	}
	if txn.Once.Client != 0 {
		m.retries.add(txn.Once, m.entry.Stamp, Result{Revision: revision})
	}
	return Result{Revision: revision}
}

// obstruction returns the code with which others' locks stop a transaction, or kv.OK.
// A guard's holder may need any lock, so one that may hold some never waits for a guard.
func (m *Machine) obstruction(op kv.Op, txn *kv.Txn) (code kv.Code) {
	for i := range txn.Steps {
		step := &txn.Steps[i]
		switch locked, guarded := m.pending.obstructs(step, txn.Holder); {
		case guarded && step.Op != kv.OpGuard && (op == kv.OpPrepare || len(txn.Locked) > 0 || txn.Holder != kv.TxnID{}):
			return kv.Guarded
		case !locked && (step.Op != kv.OpErase || len(m.state.Erasures) < maxErasures):
		case txn.Wait:
			code = kv.Locked
		default:
			code = kv.Overtaken
		}
	}
	return code
}

// firstChanged returns the first OpUnchanged whose keys have changed, or -1.
func (m *Machine) firstChanged(batch *rangestore.Batch, steps []kv.Step) int {
	return slices.IndexFunc(steps, func(s kv.Step) bool {
		switch {
		case s.Op != kv.OpUnchanged:
			return false
		case s.Revision < m.state.History.Horizon:
			return true // a delete since then may have left no trace
		case s.Revision >= m.state.Newest:
			return false
		case s.End == "":
			return m.newest(batch, s.Key).Revision > s.Revision
		}
		return batch.WrittenAfter(s.Region(), s.Revision) || slices.ContainsFunc(m.state.Erasures, func(e Erasure) bool {
			return !e.locked() && e.Revision > s.Revision && s.Touches(e.Span)
		})
	})
}

func (m *Machine) lock(batch *rangestore.Batch, txn *kv.Txn, writes []kv.Step, revision kv.Revision) {
	p := &Pending{ID: txn.ID, Holder: txn.Holder, Home: txn.Home, Revision: revision, Arrived: m.entry.Time}
	p.Steps = slices.DeleteFunc(writes, func(s kv.Step) bool { return s.Op == 0 })
	for i := range p.Steps {
		if step := &p.Steps[i]; step.Op == kv.OpErase {
			m.erase(step.Region(), revision, txn.ID)
		} else {
			m.mark(batch, step.Key, revision)
		}
	}
	p.Steps = withReads(p.Steps, txn.Steps)
	m.pending.add(batch, p)
}

// withReads adds to some locks the steps that read what those do not cover.
func withReads(locks, steps []kv.Step) []kv.Step {
	first := slices.IndexFunc(steps, func(s kv.Step) bool { return !s.Writes() })
	if first < 0 {
		return locks
	}
	locked := map[string]bool{}
	for i := range locks {
		locked[locks[i].Key] = locked[locks[i].Key] || locks[i].End == ""
	}
	for _, step := range steps[first:] {
		if !step.Writes() && (step.End != "" || !locked[step.Key]) {
			locks, locked[step.Key] = append(locks, step), locked[step.Key] || step.End == ""
		}
	}
	return locks
}

// resolve ends a transaction's locks, if it has any. It committed at a revision, or with zero did not.
func (m *Machine) resolve(batch *rangestore.Batch, p *Pending, committed kv.Revision) {
	if p == nil {
		return
	}
	m.pending.remove(batch, p)
	prefetch(batch, p.Steps)
	if its := func(e Erasure) bool { return e.Txn == p.ID }; slices.ContainsFunc(m.state.Erasures, its) {
		m.state.Erasures, m.applied.Erased = slices.DeleteFunc(slices.Clone(m.state.Erasures), its), true
	}
	if m.applied.Unlocked = true; committed != 0 {
		m.commit(batch, p.Steps, committed, p.Arrived)
	}
	for _, step := range p.Steps {
		if step.Op.IsPlainWrite() {
			m.mark(batch, step.Key, 0)
		}
	}
}

// commit makes a transaction's effects, its erasures first.
func (m *Machine) commit(batch *rangestore.Batch, steps []kv.Step, revision, arrived kv.Revision) {
	for _, step := range steps {
		if step.Op == kv.OpErase {
			m.erase(step.Region(), revision, kv.TxnID{})
			m.orphan(revision)
			m.state.Newest = max(m.state.Newest, revision)
		}
	}
	for _, step := range steps {
		if step.Op.IsPlainWrite() {
			m.put(batch, &step, m.current(batch, step.Key, revision), revision, arrived)
		}
	}
}

func (m *Machine) erase(region kv.Region, revision kv.Revision, txn kv.TxnID) {
	region.Span = kv.Span{Start: strings.Clone(region.Start), End: strings.Clone(region.End)}
	m.state.Erasures = append(slices.Clip(m.state.Erasures), Erasure{Region: region, Revision: revision, Txn: txn})
	m.applied.Erased = true
}

// mark shows readers, in the key's own row, that a transaction is about to write it, or with zero that none is.
func (m *Machine) mark(batch *rangestore.Batch, key string, lock kv.Revision) {
	if old := batch.Get(key); old.Lock != lock {
		version := old
		version.Lock = lock
		m.store(batch, key, old, version)
	}
}
