package rebalance

import (
	"math"
	"slices"
	"time"

	"github.com/rangekv/rangekv/kv"
)

// Forecast is where planning would lead, if nothing else changed.
type Forecast struct {
	// Steps are in the order they would be taken. Their Index means nothing.
	Steps []Step
	Bytes int64
	// Duration is how long the busiest node would copy for, at its present rate.
	Duration time.Duration
	// Unmet are as in the last Plan.
	Unmet      []kv.Unmet
	UnmetCount int
	// NoQuorum are the ranges that cannot serve to begin with.
	NoQuorum []*kv.Descriptor
	// End is the view that the steps lead to.
	End View
}

// Foresee plans again and again, each time as if the last steps were done.
func Foresee(view View) Forecast {
	var f Forecast
	view.Ranges = slices.Clone(view.Ranges)
	nodes := map[kv.NodeID]*Node{}
	for i := range view.Nodes {
		nodes[view.Nodes[i].ID] = &view.Nodes[i]
	}
	up := func(id kv.NodeID) bool { return nodes[id] != nil && nodes[id].up() }
	for i := range view.Ranges {
		r := &view.Ranges[i]
		if r.Changing {
			r.makeMove(r.Move)
			r.Changing, r.Move = false, kv.Move{}
		}
		if !r.HasQuorum(up) {
			f.NoQuorum = append(f.NoQuorum, r.Descriptor)
		} else if voters := r.Voters(); !up(r.Leader) {
			r.Leader = voters[slices.IndexFunc(voters, up)]
		}
	}
	view.Layouts = layOut(&view, math.MaxInt)
	sent, received := map[kv.NodeID]int64{}, map[kv.NodeID]int64{}
	for {
		plan := Next(view)
		if f.Unmet, f.UnmetCount = plan.Unmet, plan.UnmetCount; len(plan.Steps) == 0 {
			break
		}
		for _, step := range plan.Steps {
			f.Bytes += step.Bytes
			sent[view.Ranges[step.Index].Leader] += step.Bytes
			received[step.To] += step.Bytes
		}
		f.Steps = append(f.Steps, plan.Steps...)
		view.Take(plan.Steps)
	}
	for _, n := range view.Nodes {
		if n.CopyRate > 0 {
			f.Duration = max(f.Duration, time.Duration(float64(sent[n.ID]+received[n.ID])/n.CopyRate*float64(time.Second)))
		}
	}
	f.End = view
	return f
}

// Take changes the view as the steps of one plan would change the cluster. Where
// a split for load would fall is not known, so after one the loads count as unmeasured.
func (v *View) Take(steps []Step) {
	merged, children := false, map[int]Range{}
	for _, step := range steps {
		switch r := &v.Ranges[step.Index]; step.Kind {
		case MoveReplica:
			r.makeMove(step.Move)
		case MoveLeader:
			r.Leader = step.To
		case Split:
			if step.Required {
				children[step.Index] = r.splitAt(step.Key)
			} else {
				v.Steady = false
			}
		case Merge:
			right, desc := &v.Ranges[step.Index+1], *r.Descriptor
			desc.Span.End, desc.Epoch = right.Span.End, max(desc.Epoch, right.Epoch)+1
			r.Descriptor, r.Bytes, r.Load = &desc, r.Bytes+right.Bytes, r.Load.Plus(right.Load)
			r.Detour, right.Descriptor, merged = r.Detour && right.Detour, nil, true
		}
	}
	if len(children) > 0 {
		v.adopt(children)
	}
	if merged {
		v.Ranges = slices.DeleteFunc(v.Ranges, func(r Range) bool { return r.Descriptor == nil })
	}
}

// adopt lists each child after the range at its index, under an ID that no range has.
func (v *View) adopt(children map[int]Range) {
	var last kv.RangeID
	for _, r := range v.Ranges {
		if r.Descriptor != nil {
			last = max(last, r.ID)
		}
	}
	ranges := make([]Range, 0, len(v.Ranges)+len(children))
	for i, r := range v.Ranges {
		ranges = append(ranges, r)
		if child, ok := children[i]; ok {
			last++
			child.ID, ranges = last, append(ranges, child)
		}
	}
	v.Ranges = ranges
}

// splitAt ends the range at a key, and returns the rest. Hashed keys divide as
// the tokens do. Of others nothing is known, and each side is given half.
func (r *Range) splitAt(key string) (child Range) {
	share := 0.5
	if id := kv.KeyspaceOf(key); id.Class().Partitioned() {
		start, end := tokenOf(id, r.Span.Start), tokenOf(id, r.Span.End)
		share = (end - tokenOf(id, key)) / (end - start)
	}
	left, right := *r.Descriptor, *r.Descriptor
	left.Span.End, right.Span.Start, right.Manual = key, key, false
	left.Epoch, right.Epoch = r.Epoch+1, r.Epoch+1
	child = Range{Descriptor: &right, Leader: r.Leader, Bytes: int64(float64(r.Bytes) * share), Load: r.Load.Times(share), Held: r.Held}
	r.Descriptor, r.Bytes, r.Load, r.Cold = &left, r.Bytes-child.Bytes, r.Load.Times(1-share), false
	return child
}

// tokenOf returns how far round a ring a bound lies. One inside a token counts as halfway through it.
func tokenOf(id kv.KeyspaceID, bound string) float64 {
	if kv.KeyspaceOf(bound) != id {
		return kv.MaxPartitions
	}
	return float64(kv.PartitionOf(bound)) + float64(count(kv.UserKey(bound) != ""))/2
}

func (r *Range) makeMove(move kv.Move) {
	desc := *r.Descriptor
	desc.Replicas = slices.DeleteFunc(slices.Clone(desc.Replicas), func(replica kv.Replica) bool {
		return replica.Node == move.From || replica.Node == move.To
	})
	if move.To != 0 {
		desc.LastReplica++
		desc.Replicas = append(desc.Replicas, kv.Replica{ID: desc.LastReplica, Node: move.To})
	}
	if desc.Epoch++; r.Leader == move.From {
		r.Leader = desc.Replicas[len(desc.Replicas)-1].Node
	}
	r.Descriptor = &desc
}
