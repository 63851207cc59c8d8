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
	pending := m.pendingTable(batch)
	decision := pending.records[pendingName(txn.ID, true)]
	switch {
	case w.Op == kv.OpResolve:
		m.resolve(batch, pending.records[pendingName(txn.ID, false)], w.Revision)
	case w.Op == kv.OpForget:
		if decision != nil && (decision.Phase == Committed || revision > decision.Revision+kv.CommitWithin) {
			pending.remove(batch, decision)
		}
	case w.Op == kv.OpAbort && decision == nil:
		pending.add(batch, &Pending{Txn: kv.Txn{ID: txn.ID, Home: w.Key}, Phase: Aborted, Revision: revision})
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

// take evaluates a transaction's steps, and then commits them or locks them.
func (m *Machine) take(batch *rangestore.Batch, op kv.Op, txn *kv.Txn, revision kv.Revision) Result {
	// A conflict is final, so it is not worth waiting to find.
	if i := m.firstChanged(batch, txn.Steps); i >= 0 {
		return Result{Code: kv.Conflict, Number: int64(i)}
	}
	if m.obstructed(txn) {
		if txn.Wait {
			return Result{Code: kv.Locked}
		}
		return Result{Code: kv.Overtaken}
	}
	e := kv.Evaluation{Revision: revision, ReadBytes: txn.ReadBytes, Base: func(key string) kv.Row {
		return rowOf(m.state.Erasures.Mask(key, batch.Get(key), 0))
	}}
	for i := range txn.Steps {
		if row, code := e.Take(&txn.Steps[i]); code != kv.OK {
			return Result{Code: code, Revision: row.Revision, Number: int64(i)}
		}
	}
	var writes []kv.Step
	for _, span := range e.Erased {
		writes = append(writes, kv.Step{Op: kv.OpErase, Key: span.Start, End: span.End})
	}
	if writes = append(writes, e.Effects...); op == kv.OpPrepare {
		m.lock(batch, txn, writes, revision)
		return Result{Revision: revision, Number: e.ReadBytes}
	}
	m.commit(batch, writes, revision)
	if len(txn.Locked) > 0 {
		m.pending.add(batch, &Pending{Txn: kv.Txn{ID: txn.ID, Home: txn.Home, Locked: txn.Locked}, Phase: Committed, Revision: revision})
	}
	if txn.Once.Client != 0 {
		m.retries.add(txn.Once, m.entry.Stamp, Result{Revision: revision})
	}
	return Result{Revision: revision}
}

func (m *Machine) obstructed(txn *kv.Txn) bool {
	for i := range txn.Steps {
		if step := &txn.Steps[i]; m.pending.obstructs(step, txn.Holder) || step.Op == kv.OpErase && len(m.state.Erasures) >= maxErasures {
			return true
		}
	}
	return false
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
			return m.state.Erasures.Mask(s.Key, batch.Get(s.Key), 0).Revision > s.Revision
		}
		return batch.WrittenAfter(s.Span(), s.Revision) || slices.ContainsFunc(m.state.Erasures, func(e Erasure) bool {
			return !e.locked() && e.Revision > s.Revision && s.Touches(e.Span)
		})
	})
}

func (m *Machine) lock(batch *rangestore.Batch, txn *kv.Txn, writes []kv.Step, revision kv.Revision) {
	p := &Pending{Txn: kv.Txn{ID: txn.ID, Holder: txn.Holder, Home: txn.Home}, Revision: revision}
	for _, step := range writes {
		switch step.Op {
		case 0:
			continue
		case kv.OpErase:
			m.erase(step.Span(), revision, txn.ID)
		default:
			m.mark(batch, step.Key, revision)
		}
		p.Steps = append(p.Steps, step)
	}
	for _, step := range txn.Steps {
		if !step.Writes() {
			p.Steps = append(p.Steps, step)
		}
	}
	m.pending.add(batch, p)
}

// resolve ends a transaction's locks, if it has any. It committed at a revision, or with zero did not.
func (m *Machine) resolve(batch *rangestore.Batch, p *Pending, committed kv.Revision) {
	if p == nil {
		return
	}
	m.pending.remove(batch, p)
	if its := func(e Erasure) bool { return e.Txn == p.ID }; slices.ContainsFunc(m.state.Erasures, its) {
		m.state.Erasures, m.applied.Erased = slices.DeleteFunc(slices.Clone(m.state.Erasures), its), true
	}
	if m.applied.Unlocked = true; committed != 0 {
		m.commit(batch, p.Steps, committed)
	}
	for _, step := range p.Steps {
		if step.Op.IsPlainWrite() {
			m.mark(batch, step.Key, 0)
		}
	}
}

// commit makes a transaction's effects, its erasures first.
func (m *Machine) commit(batch *rangestore.Batch, steps []kv.Step, revision kv.Revision) {
	for _, step := range steps {
		if step.Op == kv.OpErase {
			m.erase(step.Span(), revision, kv.TxnID{})
			m.state.Newest = max(m.state.Newest, revision)
		}
	}
	for _, step := range steps {
		if step.Op.IsPlainWrite() {
			m.put(batch, &step, m.current(batch, step.Key, revision), revision)
		}
	}
}

func (m *Machine) erase(span kv.Span, revision kv.Revision, txn kv.TxnID) {
	span = kv.Span{Start: strings.Clone(span.Start), End: strings.Clone(span.End)}
	m.state.Erasures = append(slices.Clip(m.state.Erasures), Erasure{Span: span, Revision: revision, Txn: txn})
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
