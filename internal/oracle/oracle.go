package oracle

import (
	"time"

	"github.com/rangekv/rangekv/kv"
)

const (
	// window is how far the ceiling is set ahead of cluster time. It is renewed
	// at half of that. After a failover, revisions run ahead of time by up to this.
	window = kv.Revision(2 * time.Second)
	// reserve is kept free below the ceiling, so that revisions still flow,
	// one by one, while a renewal is late.
	reserve = kv.Revision(100 * time.Millisecond)
)

// Oracle issues rising revisions for one term of the system range's leader.
// Its owner must hold the lease at each Issue.
type Oracle struct {
	last    kv.Revision
	ceiling kv.Revision
	// proposed is the highest ceiling asked for.
	proposed kv.Revision
}

// Resume starts above every revision that an earlier term can have issued,
// given the stored ceiling. It issues nothing until Raise.
func Resume(ceiling kv.Revision) Oracle {
	return Oracle{last: ceiling, ceiling: ceiling, proposed: ceiling}
}

// Issue returns the first of count consecutive revisions, or false if they
// would pass the ceiling.
func (o *Oracle) Issue(clusterTime kv.Revision, count uint64) (kv.Revision, bool) {
	first := max(o.last+1, min(clusterTime, o.ceiling-min(reserve, o.ceiling)))
	last := first + kv.Revision(count) - 1
	if last > o.ceiling {
		return 0, false
	}
	o.last = last
	return first, true
}

// Renewal returns a ceiling to replicate, if it is time for one.
func (o *Oracle) Renewal(clusterTime kv.Revision) (kv.Revision, bool) {
	if o.proposed >= max(clusterTime+window/2, o.last+reserve/2) {
		return 0, false
	}
	// It is not last+window, or each of a run of failovers would add a window.
	o.proposed = max(clusterTime+window, o.last+reserve)
	return o.proposed, true
}

// Raise takes a ceiling that has been replicated.
func (o *Oracle) Raise(ceiling kv.Revision) { o.ceiling = max(o.ceiling, ceiling) }
