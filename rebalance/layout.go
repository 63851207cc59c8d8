package rebalance

import (
	"fmt"
	"slices"
	"sort"

	"github.com/rangekv/rangekv/kv"
)

// layoutBudget bounds the work on layouts in one pass, in nodes weighed for a
// bucket or a placement. The keyspaces beyond it wait for a later pass.
const layoutBudget = 1 << 20

// Layouts are what the keyspaces ask of one set of nodes. They are costly to work
// out and seldom change, so each plan hands them to the next. They are never modified.
type Layouts struct {
	settings  kv.Settings
	members   []kv.Node
	dead      []kv.NodeID
	keyspaces map[kv.KeyspaceID]*layout
}

// layout is one keyspace's plots, in order. They tile it.
type layout struct {
	placements []kv.Placement
	plots      []plot
}

// plot is a span whose keys belong in one place. No range is to cross its bounds.
type plot struct {
	span kv.Span
	// name says what begins at its start.
	name string
	// partition is set in a hashed keyspace, and rule under a placement.
	partition *Partition
	rule      *rule
	// pending is set if the plot stands in for a layout that is not worked out yet.
	pending bool
}

// wants reports whether a replica on the node is where the plot, which may be nil, would have it.
func (pl *plot) wants(id kv.NodeID) bool {
	switch {
	case pl == nil:
		return true
	case pl.partition != nil:
		return slices.Contains(pl.partition.Nodes, id)
	}
	return pl.rule == nil || pl.rule.holders.has(id)
}

// hashed reports whether a function of the keys chooses the plot's nodes.
func (pl *plot) hashed() bool { return pl != nil && pl.partition != nil }

// layOut returns the view's layouts, keeping those of view.Layouts that still hold.
func layOut(view *View, budget int) *Layouts {
	l := &Layouts{settings: kv.Settings{Replicas: view.Settings.Replicas, Survive: view.Settings.Survive}}
	for _, n := range view.Nodes {
		if n.Standing != kv.Member {
			continue
		}
		if l.members = append(l.members, n.Node); n.State == kv.Dead {
			l.dead = append(l.dead, n.ID)
		}
	}
	var kept map[kv.KeyspaceID]*layout
	if old := view.Layouts; old != nil && old.settings == l.settings && slices.Equal(old.members, l.members) && slices.Equal(old.dead, l.dead) {
		kept = old.keyspaces
	}
	l.keyspaces = make(map[kv.KeyspaceID]*layout, len(kept))
	for i := range view.Keyspaces {
		k := &view.Keyspaces[i]
		hashed := k.ID.Class().Partitioned()
		switch old := kept[k.ID]; {
		case !hashed && len(k.Placements) == 0:
		case old != nil && !old.plots[0].pending && slices.Equal(old.placements, k.Placements):
			l.keyspaces[k.ID] = old
		case budget <= 0:
			l.keyspaces[k.ID] = &layout{plots: []plot{{span: k.ID.Span("", ""), pending: true}}}
		case hashed:
			l.keyspaces[k.ID] = &layout{plots: l.partitionPlots(k)}
			budget -= len(l.members) * k.Partitions()
		default:
			l.keyspaces[k.ID] = &layout{placements: k.Placements, plots: l.placementPlots(k)}
			budget -= len(l.members) * len(k.Placements)
		}
	}
	return l
}

func (l *Layouts) partitionPlots(k *kv.Keyspace) []plot {
	parts := Partitions(l.settings, k, l.members, l.dead)
	plots := make([]plot, len(parts))
	for i := range parts {
		name := fmt.Sprint("bucket ", parts[i].First)
		if k.Scheme == kv.RingScheme {
			name = fmt.Sprint("the arc at token ", parts[i].First)
		}
		plots[i] = plot{span: parts[i].span(k), name: name, partition: &parts[i]}
	}
	return plots
}

// plotOf returns the plot in which a range starts, or nil if its keyspace has none.
func (p *planner) plotOf(r *Range) *plot {
	if len(p.plan.Layouts.keyspaces) == 0 {
		return nil
	}
	// Ranges are looked at in order, so the answer is mostly the last one or the next.
	for range 2 {
		if len(p.near) > 0 && p.near[0].span.Contains(r.Span.Start) {
			return &p.near[0]
		}
		p.near = p.near[min(len(p.near), 1):]
	}
	l := p.plan.Layouts.keyspaces[kv.KeyspaceOf(r.Span.Start)]
	if l == nil {
		return nil
	}
	p.near = l.plots[sort.Search(len(l.plots), func(i int) bool { return l.plots[i].span.End > r.Span.Start }):]
	return &p.near[0]
}
