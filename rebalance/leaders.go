package rebalance

import (
	"fmt"
	"slices"

	"github.com/rangekv/rangekv/kv"
)

const (
	// Leaders leave a node that has more than overloaded times the mean load,
	// until it has at most relieved times. The gap keeps noise from moving them.
	overloaded = 1.25
	relieved   = 1.05
	// margin, as a part of the mean, is how much better off a move must leave things.
	margin = 0.1

	// smallCluster is the most ranges whose leaders gather at the oracle.
	smallCluster = 32
	// maxSteps bounds one plan.
	maxSteps = 64
)

// View is what planning knows of a cluster.
type View struct {
	// Live are the nodes that can take a leadership, in order.
	Live   []kv.NodeID
	Oracle kv.NodeID
	Ranges []Range
	// BusyRate is the load from which leaders are worth spreading.
	BusyRate float64
	// Calm is set once the load has stayed below BusyRate for some time.
	Calm bool
}

// Range is a range in a View.
type Range struct {
	*kv.Descriptor
	Leader kv.NodeID
	Load   float64
	// Held is set if its leader is to be left where it is.
	Held bool
}

// Step moves a range's leadership.
type Step struct {
	// Range is as planned for. The step is refused if it has since changed.
	Range    *kv.Descriptor
	From, To kv.NodeID
	Reason   string
}

// Leaders plans moves of leadership: apart when the cluster is busy, and to
// the oracle's node when it is small and calm, which saves each write two hops.
func Leaders(view View) []Step {
	if view.Calm && len(view.Ranges) <= smallCluster {
		return gather(view)
	}
	return spread(view)
}

func (v View) mayMove(r Range, to kv.NodeID) bool {
	_, holds := r.ReplicaOn(to)
	return holds && !r.Held && r.Leader != 0 && r.Leader != to && slices.Contains(v.Live, to)
}

func gather(view View) (steps []Step) {
	for _, r := range view.Ranges {
		if view.mayMove(r, view.Oracle) {
			steps = append(steps, Step{Range: r.Descriptor, From: r.Leader, To: view.Oracle,
				Reason: fmt.Sprintf("the cluster is lightly loaded, and node %d has the oracle", view.Oracle)})
		}
	}
	return steps
}

func spread(view View) (steps []Step) {
	loads, led := map[kv.NodeID]float64{}, map[kv.NodeID][]Range{}
	holders := map[kv.NodeID]bool{}
	total := 0.0
	for _, r := range view.Ranges {
		loads[r.Leader] += r.Load
		led[r.Leader] = append(led[r.Leader], r)
		total += r.Load
		for _, replica := range r.Replicas {
			holders[replica.Node] = true
		}
	}
	view.Live = slices.DeleteFunc(slices.Clone(view.Live), func(node kv.NodeID) bool { return !holders[node] })
	mean := total / float64(len(view.Live))
	for _, from := range view.Live {
		before := loads[from]
		if before < view.BusyRate || before <= overloaded*mean {
			continue
		}
		for loads[from] > relieved*mean && len(steps) < maxSteps {
			i, to := bestMove(view, led[from], loads, loads[from]-margin*mean)
			if to == 0 {
				break
			}
			r := led[from][i]
			steps = append(steps, Step{Range: r.Descriptor, From: from, To: to,
				Reason: fmt.Sprintf("node %d leads %.0f requests a second; the mean is %.0f", from, before, mean)})
			loads[from], loads[to] = loads[from]-r.Load, loads[to]+r.Load
			led[from] = slices.Delete(led[from], i, i+1)
		}
	}
	return steps
}

// bestMove returns the move, of one of a node's ranges, that leaves the busier
// of its two nodes the least loaded, and the receiver below limit.
func bestMove(view View, ranges []Range, loads map[kv.NodeID]float64, limit float64) (index int, to kv.NodeID) {
	var best float64
	for i, r := range ranges {
		for _, replica := range r.Replicas {
			receiver := loads[replica.Node] + r.Load
			busier := max(receiver, loads[r.Leader]-r.Load)
			if r.Load > 0 && receiver < limit && (to == 0 || busier < best) && view.mayMove(r, replica.Node) {
				index, to, best = i, replica.Node, busier
			}
		}
	}
	return index, to
}
