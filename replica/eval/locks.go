package eval

import (
	"slices"

	"github.com/tidwall/btree"

	"github.com/rangekv/rangekv/kv"
)

// lockTable finds the locks on a key or a span.
type lockTable struct {
	keys map[string][]lock
	// ordered has the same keys, from when a span is first looked up until there are none.
	ordered *btree.Set[string]
	spans   []lock
}

type lock struct {
	*Pending
	step *kv.Step
}

// exclusive reports whether a step's lock keeps out readers' locks too.
func exclusive(step *kv.Step) bool { return step.Writes() || step.Op == kv.OpGuard }

func (t *lockTable) hold(p *Pending) {
	if t.keys == nil {
		t.keys = make(map[string][]lock, len(p.Steps))
	}
	own := make([]lock, len(p.Steps))
	for i := range p.Steps {
		step := &p.Steps[i]
		own[i] = lock{p, step}
		if step.End != "" {
			t.spans = append(t.spans, own[i])
		} else if others := t.keys[step.Key]; others != nil {
			t.keys[step.Key] = append(others, own[i])
		} else if t.keys[step.Key] = own[i : i+1 : i+1]; t.ordered != nil {
			t.ordered.Insert(step.Key)
		}
	}
}

func (t *lockTable) release(p *Pending) {
	its := func(l lock) bool { return l.Pending == p }
	t.spans = slices.DeleteFunc(t.spans, its)
	for i := range p.Steps {
		key := p.Steps[i].Key
		if locks := slices.DeleteFunc(t.keys[key], its); len(locks) > 0 {
			t.keys[key] = locks
		} else if delete(t.keys, key); t.ordered != nil {
			t.ordered.Delete(key)
		}
	}
	if len(t.keys) == 0 {
		t.keys, t.ordered = nil, nil
	}
}

func (t *lockTable) inOrder() *btree.Set[string] {
	if t.ordered == nil {
		t.ordered = new(btree.Set[string])
		for key := range t.keys {
			t.ordered.Insert(key)
		}
	}
	return t.ordered
}

// obstructs reports whether another holder has a lock that a step cannot share, and whether one such is a guard.
func (t *lockTable) obstructs(step *kv.Step, holder kv.TxnID) (locked, guarded bool) {
	meet := func(locks ...lock) {
		for _, l := range locks {
			if l.Holder != holder && (exclusive(step) || exclusive(l.step)) {
				locked, guarded = true, guarded || l.step.Op == kv.OpGuard
			}
		}
	}
	if step.End == "" {
		meet(t.keys[step.Key]...)
	} else {
		t.inOrder().Ascend(step.Key, func(key string) bool {
			if step.Region().Contains(key) {
				meet(t.keys[key]...)
			}
			return key < step.End
		})
	}
	for _, l := range t.spans {
		if step.Touches(l.step.Span()) && (step.End != "" || l.step.Sieve.Passes(kv.UserKey(step.Key))) {
			meet(l)
		}
	}
	return locked, guarded
}
