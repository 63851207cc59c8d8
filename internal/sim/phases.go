package sim

import (
	"github.com/rangekv/rangekv/change"
	"github.com/rangekv/rangekv/kv"
)

// Phases names every durable phase of every change.
var Phases = []string{
	"split planned", "split copying", "split catching up", "split published", "child published",
	"move learning", "move joint", "move demoted", "move published",
	"merge planned", "merge frozen", "merge aborted", "merge published",
}

// phaseOf returns one of Phases, or "" for a range with no change.
func phaseOf(r *change.Range) string {
	switch c := &r.Change; {
	case c.Phase == change.None:
		return ""
	case r.Placing() && c.LastCaught != 0:
		return "split catching up"
	case r.Placing():
		return "split copying"
	case c.Phase == change.SplitPlanned:
		return "split planned"
	case r.Learning():
		return "move learning"
	case r.Descriptor.Joint():
		return "move joint"
	case c.Phase == change.Moving:
		return "move demoted"
	case c.Phase == change.MergePlanned:
		return "merge planned"
	case c.Phase == change.Frozen:
		return "merge frozen"
	case c.Phase == change.MergeAborted:
		return "merge aborted"
	case c.Publication.Kind == kv.Moving:
		return "move published"
	case c.Publication.Kind == kv.Merging:
		return "merge published"
	case c.ID == r.Descriptor.ID:
		return "child published"
	default:
		return "split published"
	}
}

// leadsIn yields the phases of the changes that the node leads.
func (n *Node) leadsIn(yield func(string) bool) {
	for r := range n.Host.All {
		if phase := phaseOf(&r.State().Range); phase != "" && r.Term() != 0 && !yield(phase) {
			return
		}
	}
}

// interrupt counts the changes whose leader is about to crash or pause.
func (n *Node) interrupt() {
	if n.Up() && !n.process.paused {
		for phase := range n.leadsIn {
			n.cluster.interrupted[phase]++
		}
	}
}

// ambush is a fault that waits for a change to reach a phase. Most phases last
// a millisecond, so faults at random times would seldom meet them.
type ambush struct {
	phase  string
	spring func(*Node)
}

func (c *Cluster) springAmbush(n *Node) {
	if a := c.ambush; a != nil {
		for phase := range n.leadsIn {
			if phase == a.phase {
				c.ambush = nil
				c.After(0, func() { a.spring(n) })
				return
			}
		}
	}
}
