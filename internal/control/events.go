package control

import (
	"fmt"
	"time"

	"github.com/rangekv/rangekv/kv"
)

// keptEvents is how many of the latest events the system range holds.
const keptEvents = 1000

const byOperator = "an operator asked"

func (c *Control) event(kind string, id kv.RangeID, reason, what string, args ...any) {
	c.record(kv.Event{Kind: kind, Range: id, What: fmt.Sprintf(what, args...), Reason: reason})
}

func (c *Control) record(event kv.Event) {
	event.Time = time.Unix(0, int64(c.clusterTime)).UTC()
	c.cluster.LastEvent++
	c.put(clusterKey, c.cluster)
	c.put(numbered(eventPrefix, c.cluster.LastEvent), event)
	if c.events = append(c.events, event); len(c.events) > keptEvents {
		c.events = c.events[1:]
		c.remove(numbered(eventPrefix, c.cluster.LastEvent-keptEvents))
	}
}

// describeKey quotes the user's part of a stored key, and names its partition if it has one.
func describeKey(stored string) string {
	switch key := kv.UserKey(stored); {
	case !kv.KeyspaceOf(stored).Class().Partitioned():
		return fmt.Sprintf("%.80q", key)
	case key == "":
		return fmt.Sprint("the start of partition ", kv.PartitionOf(stored))
	default:
		return fmt.Sprintf("%.80q in partition %d", key, kv.PartitionOf(stored))
	}
}

// announce records a change that replaces some listings.
func (c *Control) announce(p *kv.Publication, replaced []*listing) {
	first, reason := &p.Results[0], p.Reason
	if reason == "" {
		reason = byOperator
	}
	switch p.Kind {
	case kv.Splitting:
		child, placed := &p.Results[len(p.Results)-1], ""
		if p.Move.To != 0 {
			placed = fmt.Sprintf(", placed on node %d", p.Move.To)
		}
		what := fmt.Sprintf("split at %s into range %d%s", describeKey(child.Span.Start), child.ID, placed)
		c.record(kv.Event{Kind: "split", Range: first.ID, Child: child.ID, What: what, Reason: reason})
	case kv.Merging:
		c.event("merge", first.ID, reason, "took in range %d", replaced[len(replaced)-1].desc.ID)
	default:
		c.event("move", first.ID, reason, "replicas went from nodes %v to nodes %v", replaced[0].desc.Voters(), first.Voters())
	}
}
