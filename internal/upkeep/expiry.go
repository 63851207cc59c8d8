package upkeep

import (
	"cmp"
	"strings"
	"time"

	"github.com/tidwall/btree"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rangestore"
)

const (
	// A leader knows of the keys that expire within lookAhead, and looks again with reloadAt of that left.
	lookAhead = kv.Revision(30 * time.Second)
	reloadAt  = kv.Revision(10 * time.Second)
	// maxExpiries bounds those that it knows of, and maxExpiring those that it is deleting.
	maxExpiries = 1 << 17
	maxExpiring = 4096
)

// Expiry is a version of a key, and when it expires.
type Expiry struct {
	At, Revision kv.Revision
	Key          string
}

// Expiries are a range's next keys to expire, as its leader knows them. Each is
// deleted only if it is still at that revision, so one that is stale does no harm.
type Expiries struct {
	byTime *btree.BTreeG[Expiry]
	byKey  map[string]Expiry
	// Every key that expires up to through is here, or is being loaded or deleted.
	through  kv.Revision
	loading  bool
	deleting int
}

// NewExpiries returns one that knows of none.
func NewExpiries() *Expiries {
	sooner := func(a, b Expiry) bool { return cmp.Or(cmp.Compare(a.At, b.At), strings.Compare(a.Key, b.Key)) < 0 }
	return &Expiries{byTime: btree.NewBTreeGOptions(sooner, btree.Options{NoLocks: true}), byKey: map[string]Expiry{}}
}

// Add takes a version that has been written, loaded, or not deleted after all.
func (e *Expiries) Add(expiry Expiry) {
	old, known := e.byKey[expiry.Key]
	if known && old.Revision >= expiry.Revision {
		return
	}
	if known {
		e.remove(old)
	}
	if expiry.At > e.through {
		return
	}
	expiry.Key = strings.Clone(expiry.Key)
	e.byKey[expiry.Key] = expiry
	if e.byTime.Set(expiry); len(e.byKey) > maxExpiries {
		last, _ := e.byTime.Max()
		e.remove(last)
		e.through = last.At - 1
	}
}

func (e *Expiries) remove(expiry Expiry) {
	e.byTime.Delete(expiry)
	delete(e.byKey, expiry.Key)
}

// BeginLoad returns, if it is time to, work that reads the range's next expiries
// from a view pinned later. Its result goes to Loaded.
func (e *Expiries) BeginLoad(now kv.Revision, span kv.Span) func(*rangestore.View) *Expiries {
	if e.loading || e.through > now+reloadAt || len(e.byKey) > maxExpiries/2 {
		return nil
	}
	e.loading, e.through = true, now+lookAhead
	return func(view *rangestore.View) *Expiries {
		found := NewExpiries()
		found.through = now + lookAhead
		for key, version := range view.Expiring(span) {
			found.Add(Expiry{At: version.Expires, Revision: version.Revision, Key: key})
		}
		return found
	}
}

// Loaded takes the result of BeginLoad's work.
func (e *Expiries) Loaded(found *Expiries) {
	found.byTime.Scan(func(expiry Expiry) bool {
		e.Add(expiry)
		return true
	})
	e.loading, e.through = false, min(e.through, found.through)
}

// Due returns a key to delete now, if there is one. Ended must follow.
func (e *Expiries) Due(now kv.Revision) (Expiry, bool) {
	next, ok := e.byTime.Min()
	if !ok || next.At > now || e.deleting == maxExpiring {
		return Expiry{}, false
	}
	e.remove(next)
	e.deleting++
	return next, true
}

// Ended takes the answer to a delete.
func (e *Expiries) Ended(expiry Expiry, code kv.Code) {
	if e.deleting--; code != kv.OK && code != kv.ConditionFailed {
		e.Add(expiry)
	}
}
