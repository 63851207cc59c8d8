package salvage

import (
	"cmp"
	"context"
	"slices"

	"github.com/rangekv/rangekv/internal/control"
	"github.com/rangekv/rangekv/kv"
)

// Fate says how much of a span is left.
type Fate string

// The fates.
const (
	// Complete spans have every acknowledged write, but for those in Doubts.
	Complete Fate = "complete"
	// Behind spans come from a minority, which may lack the last writes.
	Behind Fate = "behind"
	// Lost spans have no surviving replica.
	Lost Fate = "lost"
)

// Part is a span of one keyspace, and where it is read from.
type Part struct {
	Span     kv.Span
	Keyspace *kv.Keyspace
	Fate     Fate
	// The rest are zero if it is Lost. It has every write through Through, but for those in Doubts.
	Range   kv.RangeID
	Node    kv.NodeID
	Through kv.Revision
}

// Remains are what is left of a cluster.
type Remains struct {
	// Catalog is the newest that any survivor has.
	Catalog *kv.Catalog
	// Revision is at or above all that the survivors know to have been issued.
	Revision kv.Revision
	// Found has the nodes whose directories were given, and Absent the other members.
	Found, Absent []kv.NodeID
	// Parts cover the system keyspace, users' keyspaces and their stripes. Indexes can be built again.
	Parts  []Part
	Doubts []Doubt

	survivors survivors
	sources   *kv.RangeMap[source]
}

// Examine works out what some directories have between them. There must be at least one. Close must follow.
func Examine(ctx context.Context, dirs []Directory) (*Remains, error) {
	all, err := loadSurvivors(dirs)
	if err != nil {
		return nil, err
	}
	r := &Remains{survivors: all}
	if r.sources, err = all.choose(ctx); err != nil {
		return nil, err
	}
	r.readSystem()
	r.settle()
	for _, s := range all {
		s.view = s.Store.Checkpointed()
	}
	for s := range r.sources.Values() {
		r.Revision = max(r.Revision, s.state.Newest)
	}
	for _, node := range r.Catalog.Nodes {
		if all.withID(node.ID) != nil {
			r.Found = append(r.Found, node.ID)
		} else if node.Standing != kv.Removed {
			r.Absent = append(r.Absent, node.ID)
		}
	}
	for i := range r.Catalog.Keyspaces {
		if keyspace := &r.Catalog.Keyspaces[i]; r.keeps(keyspace) {
			r.account(keyspace)
		}
	}
	return r, nil
}

// Close lets go of the directories' stores, and leaves them open.
func (r *Remains) Close() {
	for _, s := range r.survivors {
		s.view.Close()
	}
}

// readSystem needs no replica of the system range, since every node keeps the catalog.
func (r *Remains) readSystem() {
	var catalogs []*kv.Catalog
	for _, s := range r.survivors {
		catalogs = append(catalogs, s.catalog)
	}
	if system, ok := r.sources.Find(kv.Point{Key: kv.SystemKeyspace.Key("")}); ok {
		view := system.on.Store.Rows()
		defer view.Close()
		records := control.Load(view)
		catalogs, r.Revision = append(catalogs, records.Catalog()), records.Ceiling()
	}
	r.Catalog = slices.MaxFunc(catalogs, func(a, b *kv.Catalog) int { return cmp.Compare(a.Version, b.Version) })
}

// keeps reports whether a keyspace, which may be nil, has anything that cannot be worked out from the others.
func (r *Remains) keeps(keyspace *kv.Keyspace) bool {
	return keyspace != nil && !keyspace.Dropped && keyspace.ID.Class() != kv.GlobalIndex &&
		(keyspace.Parent == 0 || r.keeps(r.Catalog.Keyspace(keyspace.Parent)))
}

// account adds the parts of a keyspace.
func (r *Remains) account(keyspace *kv.Keyspace) {
	rest := keyspace.ID.Span("", "")
	loseUpTo := func(key string) {
		if rest.Start < key {
			r.Parts = append(r.Parts, Part{Span: kv.Span{Start: rest.Start, End: key}, Keyspace: keyspace, Fate: Lost})
		}
	}
	for span, s := range r.sources.Overlapping(rest) {
		part := Part{Span: span, Keyspace: keyspace, Fate: Behind, Range: s.id(), Node: s.on.id, Through: s.through}
		if s.complete {
			part.Fate = Complete
		}
		loseUpTo(span.Start)
		r.Parts, rest.Start = append(r.Parts, part), span.End
	}
	loseUpTo(rest.End)
}

// Routes returns the ranges that keys are read from, in order.
func (r *Remains) Routes() (routes []kv.Route) {
	for span, s := range r.sources.Overlapping(kv.Span{End: "\xff"}) {
		if span.Start == s.span().Start {
			routes = append(routes, kv.Route{Descriptor: s.state.Descriptor})
		}
	}
	return routes
}

// Outranks reports whether a survivor has the span of a stored key, and may know more
// of it than a snapshot at a revision does. Any survivor knows more than one at zero.
func (r *Remains) Outranks(key string, snapshot kv.Revision) bool {
	s, ok := r.sources.Find(kv.Point{Key: key})
	return ok && (snapshot == 0 || s.complete || s.state.Newest > snapshot)
}
