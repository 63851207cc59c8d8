package admin

import (
	"context"
	"sync"
	"time"

	"github.com/rangekv/rangekv/internal/session"
	"github.com/rangekv/rangekv/kv"
)

// nodeTimeout is how long a survey waits for a node that counts as live.
const nodeTimeout = 3 * time.Second

// Survey is the directory, joined with what each node says of its replicas.
type Survey struct {
	Catalog kv.Catalog
	Nodes   []Node
	// Ranges are in key order, the system range first.
	Ranges []Range
	// Unmet and UnmetCount are as in a kv.Overview.
	Unmet      []kv.Unmet
	UnmetCount int
}

// Node is a node in a survey.
type Node struct {
	kv.Node
	State kv.NodeState
	Disk  kv.Disk
	// Bytes are those of its replicas, and Load is of the requests that it serves.
	Bytes int64
	Load  kv.Load
	// Replicas and Leaders count the ranges that it holds and leads.
	Replicas, Leaders int
}

// Range is a range in a survey. Its status is its leader's or, with Leader
// zero, that of the replica that has applied the most.
type Range struct {
	kv.ReplicaStatus
	Keyspace string
	// Spec is its keyspace's.
	Spec *kv.KeyspaceSpec
	// Reports has the status of each replica whose node answered.
	Reports map[kv.NodeID]kv.ReplicaStatus
}

// Survey asks the system range for the directory, and each node for its replicas.
func (a Admin) Survey(ctx context.Context) (Survey, error) {
	directory, err := a.Directory(ctx)
	if err != nil {
		return Survey{}, err
	}
	overview, err := a.Session.Overview(ctx)
	if err != nil {
		return Survey{}, err
	}
	survey := Survey{Catalog: overview.Catalog, Unmet: overview.Unmet, UnmetCount: overview.UnmetCount}
	for _, node := range overview.Catalog.Nodes {
		if node.Standing != kv.Removed {
			survey.Nodes = append(survey.Nodes, Node{Node: node, State: overview.States[node.ID], Disk: overview.Disks[node.ID]})
		}
	}
	reports := a.gather(ctx, survey.Nodes)
	nodes := map[kv.NodeID]*Node{}
	for i := range survey.Nodes {
		nodes[survey.Nodes[i].ID] = &survey.Nodes[i]
	}
	for _, route := range directory {
		keyspace := survey.Catalog.Keyspace(kv.KeyspaceOf(route.Span.Start))
		if keyspace == nil {
			continue // it has been dropped since
		}
		r := summarise(route.Descriptor, reports[route.ID])
		r.Keyspace, r.Spec = keyspace.Name, &keyspace.KeyspaceSpec
		own, each := r.Load, kv.Load{}
		if r.Spread {
			own, each = r.Load.Spread(len(r.Replicas))
		}
		for _, id := range r.Voters() {
			if n := nodes[id]; n != nil {
				n.Replicas, n.Bytes, n.Load = n.Replicas+1, n.Bytes+r.Bytes, n.Load.Plus(each)
			}
		}
		if leader := nodes[r.Leader]; leader != nil {
			leader.Leaders, leader.Load = leader.Leaders+1, leader.Load.Plus(own)
		}
		survey.Ranges = append(survey.Ranges, r)
	}
	return survey, nil
}

// gather asks the nodes that are up. One that does not answer becomes suspect.
func (a Admin) gather(ctx context.Context, nodes []Node) map[kv.RangeID]map[kv.NodeID]kv.ReplicaStatus {
	ctx, cancel := context.WithTimeout(ctx, nodeTimeout)
	defer cancel()
	answers := make([][]kv.ReplicaStatus, len(nodes))
	var asked sync.WaitGroup
	for i, node := range nodes {
		if node.State != kv.Live && node.State != kv.Stopping {
			continue
		}
		asked.Go(func() {
			var err error
			answers[i], err = session.Ask[[]kv.ReplicaStatus](ctx, a.Session, kv.Request{Op: kv.OpReplicas, Node: node.ID})
			if err != nil {
				nodes[i].State = kv.Suspect
			}
		})
	}
	asked.Wait()
	reports := map[kv.RangeID]map[kv.NodeID]kv.ReplicaStatus{}
	for i, statuses := range answers {
		for _, status := range statuses {
			if reports[status.ID] == nil {
				reports[status.ID] = map[kv.NodeID]kv.ReplicaStatus{}
			}
			reports[status.ID][nodes[i].ID] = status
		}
	}
	return reports
}

// summarise keeps the directory's descriptor, so that a survey's ranges tile
// the keys even while one of them is changing.
func summarise(desc kv.Descriptor, reports map[kv.NodeID]kv.ReplicaStatus) Range {
	var best kv.ReplicaStatus
	for _, status := range reports {
		if status.Leading && (!best.Leading || status.Term > best.Term) || !best.Leading && status.Applied > best.Applied {
			best = status
		}
	}
	if !best.Leading {
		best.Leader = 0
	}
	best.Descriptor = desc
	return Range{ReplicaStatus: best, Reports: reports}
}
