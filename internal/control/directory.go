package control

import (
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

// listing is a descriptor, which is stored, and what its leader last reported, which is not.
type listing struct {
	kv.Route
	load float64
	held bool
}

func (d *directory) set(desc kv.Descriptor) {
	entry := &listing{Route: kv.Route{Descriptor: desc}}
	if old := d.byID[desc.ID]; old != nil {
		entry.Leader, entry.Term, entry.held = old.Leader, old.Term, old.held
	}
	d.byID[desc.ID] = entry
	d.ranges.Set(desc.Span, entry)
}

func (c *Control) list(desc kv.Descriptor) {
	c.directory.set(desc)
	c.put(rangePrefix+desc.Span.Start, desc)
}

func (d *directory) lookup(point kv.Point) (kv.Reply, error) {
	first, ok := d.ranges.Find(point)
	if !ok {
		return kv.Reply{}, kv.Errorf(kv.NoKeyspace, "the keyspace does not exist")
	}
	var reply kv.Reply
	for span, entry := range d.ranges.Overlapping(kv.Span{Start: first.Span.Start, End: "\xff"}) {
		if len(reply.Routes) == routesPerLookup {
			reply.Resume = span.Start
			break
		}
		reply.Routes = append(reply.Routes, entry.Route)
	}
	return reply, nil
}

// publish takes a change whole, unless it has that one or a later one. A range
// starts no change until its last is here, so the results of each cover exactly
// the listings that they replace.
func (c *Control) publish(results []kv.Descriptor) (kv.Reply, error) {
	if len(results) == 0 {
		return kv.Reply{}, kv.Errorf(kv.Invalid, "a change must have results")
	}
	whole := kv.Span{Start: results[0].Span.Start, End: results[0].Span.Start}
	for _, desc := range results {
		if desc.Span.Start != whole.End || desc.Span.Empty() {
			return kv.Reply{}, kv.Errorf(kv.Invalid, "the results of a change leave a gap: %v", results)
		}
		whole.End = desc.Span.End
	}
	var replaced []*listing
	for _, old := range c.directory.ranges.Overlapping(whole) {
		if old.Epoch >= results[0].Epoch {
			return kv.Reply{}, nil
		}
		replaced = append(replaced, old)
	}
	if len(replaced) == 0 || replaced[0].Span.Start != whole.Start || replaced[len(replaced)-1].Span.End != whole.End {
		return kv.Reply{}, kv.Errorf(kv.Invalid, "the directory has nothing that %v replace", results)
	}
	for _, desc := range results {
		c.list(desc)
	}
	return kv.Reply{}, nil
}

func (d *directory) report(report kv.Report) (kv.Reply, error) {
	for _, r := range report.Ranges {
		if entry := d.byID[r.ID]; entry != nil && r.Term >= entry.Term {
			entry.Leader, entry.Term, entry.load, entry.held = report.Node, r.Term, r.Load.Total(), r.Held
		}
	}
	return kv.Reply{}, nil
}
