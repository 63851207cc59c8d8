package rebalance

import (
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
	up := func(id kv.NodeID) bool {
		return nodes[id] != nil && (nodes[id].State == kv.Live || nodes[id].State == kv.Stopping)
	}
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
// a split would fall is not known, so after one the loads count as unmeasured.
func (v *View) Take(steps []Step) {
	merged := false
	for _, step := range steps {
		switch r := &v.Ranges[step.Index]; step.Kind {
		case MoveReplica:
			r.makeMove(step.Move)
		case MoveLeader:
			r.Leader = step.To
		case Split:
			v.Steady = false
		case Merge:
			right, desc := &v.Ranges[step.Index+1], *r.Descriptor
			desc.Span.End, desc.Epoch = right.Span.End, max(desc.Epoch, right.Epoch)+1
			r.Descriptor, r.Bytes, r.Load = &desc, r.Bytes+right.Bytes, r.Load.Plus(right.Load)
			right.Descriptor, merged = nil, true
		}
	}
	if merged {
		v.Ranges = slices.DeleteFunc(v.Ranges, func(r Range) bool { return r.Descriptor == nil })
	}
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
