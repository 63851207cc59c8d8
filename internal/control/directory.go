package control

import (
	"time"

	"github.com/rangekv/rangekv/kv"
)

// routesPerLookup bounds a lookup's answer. Sending neighbours along lets a
// client learn a thousand ranges in a few calls.
const routesPerLookup = 256

// directory lists every range, as of its last published change.
type directory struct {
	ranges kv.RangeMap[*listing]
	byID   map[kv.RangeID]*listing
}

// listing is a descriptor, which is stored, and what is known of the range besides, which is not.
type listing struct {
	// desc is replaced and never modified, since plans are made off the loop.
	desc   *kv.Descriptor
	leader kv.NodeID
	// last is what its leader last reported, with the load smoothed, at a time on that leader's clock.
	last       kv.RangeReport
	reportedAt time.Duration
	// warmAt is when it was last seen to have load, and heldUntil when an operator's change of it expires.
	warmAt, heldUntil time.Duration
	// detourSince, unless zero, is since when it has been empty, with no load but scans on their way through.
	detourSince time.Duration
	hot         bool
	// ordered is a step that has yet to show in a report.
	ordered order
}

func (d *directory) set(entry *listing) {
	d.byID[entry.desc.ID] = entry
	d.ranges.Set(entry.desc.Span, entry)
}

func (c *Control) list(entry *listing) {
	c.directory.set(entry)
	c.put(rangePrefix+entry.desc.Span.Start, entry.desc)
}

func (d *directory) lookup(point kv.Point) (kv.Reply, error) {
	first, ok := d.ranges.Find(point)
	if !ok {
		return kv.Reply{}, kv.Errorf(kv.NoKeyspace, "the keyspace does not exist")
	}
	var reply kv.Reply
	for span, entry := range d.ranges.Overlapping(kv.Span{Start: first.desc.Span.Start, End: "\xff"}) {
		if len(reply.Routes) == routesPerLookup {
			reply.Resume = span.Start
			break
		}
		reply.Routes = append(reply.Routes, kv.Route{Descriptor: *entry.desc, Leader: entry.leader, Term: entry.last.Term})
	}
	return reply, nil
}

// publish takes a change whole, unless it has that one or a later one. A range
// starts no change until its last is here, so the results of each cover exactly
// the listings that they replace.
func (c *Control) publish(p kv.Publication) (kv.Reply, error) {
	if len(p.Results) == 0 || len(p.Bytes) != len(p.Results) {
		return kv.Reply{}, kv.Errorf(kv.Invalid, "a change must have results")
	}
	whole := kv.Span{Start: p.Results[0].Span.Start, End: p.Results[0].Span.Start}
	for _, desc := range p.Results {
		if desc.Span.Start != whole.End || desc.Span.Empty() {
			return kv.Reply{}, kv.Errorf(kv.Invalid, "the results of a change leave a gap: %v", p.Results)
		}
		whole.End = desc.Span.End
	}
	var replaced []*listing
	for _, old := range c.directory.ranges.Overlapping(whole) {
		if old.desc.Epoch >= p.Results[0].Epoch {
			return kv.Reply{}, nil
		}
		replaced = append(replaced, old)
	}
	if len(replaced) == 0 || replaced[0].desc.Span.Start != whole.Start || replaced[len(replaced)-1].desc.Span.End != whole.End {
		return kv.Reply{}, kv.Errorf(kv.Invalid, "the directory has nothing that %v replace", p.Results)
	}
	for _, old := range replaced[1:] {
		delete(c.directory.byID, old.desc.ID)
		c.remove(rangePrefix + old.desc.Span.Start)
	}
	for i := range p.Results {
		c.list(c.successor(&p, i, replaced))
	}
	c.announce(&p, replaced)
	c.balancer.hurry = true
	return kv.Reply{}, nil
}

// successor returns the listing of one result, with what can be guessed of it until it reports.
func (c *Control) successor(p *kv.Publication, i int, replaced []*listing) *listing {
	old := replaced[0]
	entry := &listing{desc: &p.Results[i], leader: old.leader, heldUntil: old.heldUntil, hot: old.hot && p.Kind == kv.Moving}
	entry.last = kv.RangeReport{Bytes: p.Bytes[i]}
	if entry.desc.ID == old.desc.ID {
		entry.last.Term = old.last.Term
	} else if p.Move.To != 0 {
		entry.last.State, entry.last.Move = kv.Moving, p.Move
	}
	if !entry.desc.VotesOn(entry.leader) {
		entry.leader = 0
	}
	// A follower's move leaves the load where it was.
	entry.last.Measured = p.Kind == kv.Moving && entry.leader != 0 && old.last.Measured
	for _, old := range replaced {
		entry.warmAt = max(entry.warmAt, old.warmAt)
		entry.last.Load = entry.last.Load.Plus(old.last.Load.Times(1 / float64(len(p.Results))))
	}
	if p.Kind == kv.Splitting {
		entry.warmAt = c.now
	}
	if p.Reason == "" && (p.Kind == kv.Moving || p.Move.To != 0) {
		entry.heldUntil = c.now + kv.HoldByHand
	}
	return entry
}

// audit returns the holdings that their nodes are to delete.
func (d *directory) audit(holdings []kv.Holding) (kv.Reply, error) {
	var obsolete []kv.Holding
	for _, h := range holdings {
		if entry := d.byID[h.Range]; entry != nil {
			if entry.desc.Dropped(h.Replica) {
				obsolete = append(obsolete, h)
			}
			// A range keeps its first key for life. If another has that at a later
			// epoch, this one was merged away, and is not merely too new to be listed.
		} else if owner, ok := d.ranges.Find(kv.Point{Key: string(h.Start)}); ok && owner.desc.Epoch > h.Epoch {
			obsolete = append(obsolete, h)
		}
	}
	return kv.Reply{Value: kv.JSON(obsolete)}, nil
}

// allocate returns a new range ID and, for the child of the range at key, a place.
func (c *Control) allocate(key string, childBytes int64) kv.Reply {
	c.cluster.LastRange++
	c.put(clusterKey, c.cluster)
	var place kv.Move
	if parent, ok := c.directory.ranges.Find(kv.Point{Key: key}); ok && childBytes > 0 && c.balancer.plan != nil {
		place = c.balancer.plan.PlaceChild(parent.desc, childBytes)
	}
	return kv.Reply{Number: int64(c.cluster.LastRange), Value: kv.JSON(place)}
}
