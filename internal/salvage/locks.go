package salvage

import (
	"slices"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/replica/eval"
)

// Doubt is one range's part of a transaction that may have committed, and is left out.
type Doubt struct {
	Keyspace *kv.Keyspace
	// Key is the first stored key of its Writes, which were locked at Locked.
	Key    string
	Writes int
	Locked kv.Revision
}

// settle finishes each locked write whose transaction is known to have committed, and notes those whose outcome is lost.
func (r *Remains) settle() {
	records := map[*replica][]*eval.Pending{}
	for s := range r.sources.Values() {
		if _, loaded := records[s.replica]; !loaded {
			view := s.on.Store.Checkpointed()
			records[s.replica] = eval.LoadPending(view, s.id())
			view.Close()
		}
	}
	for span, s := range r.sources.Overlapping(kv.Span{End: "\xff"}) {
		for _, lock := range records[s.replica] {
			writes := slices.DeleteFunc(slices.Clone(lock.Steps), func(step kv.Step) bool { return !step.Writes() || !step.Touches(span) })
			if len(writes) == 0 {
				continue
			}
			home, _ := r.sources.Find(kv.Point{Key: lock.Home})
			decisions := records[home.replica]
			switch i := slices.IndexFunc(decisions, func(p *eval.Pending) bool { return p.ID == lock.ID && p.Phase != eval.Prepared }); {
			case i >= 0 && decisions[i].Phase == eval.Committed:
				batch := s.on.Store.NewBatch()
				s.state = s.machine.Resolve(batch, lock.ID, decisions[i].Revision)
				batch.Commit(false)
			// A home forgets a commit once its locks are gone, which a copy that is behind may not show.
			case i < 0 && (!home.complete || !s.complete):
				if keyspace := r.Catalog.Keyspace(kv.KeyspaceOf(span.Start)); r.keeps(keyspace) {
					r.Doubts = append(r.Doubts, Doubt{Keyspace: keyspace, Key: writes[0].Key, Writes: len(writes), Locked: lock.Revision})
				}
			}
		}
	}
}
