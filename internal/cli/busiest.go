package cli

import (
	"context"
	"fmt"

	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/kv"
)

// busiestView is the node with the most of a cluster's work. It is zero if unknown.
type busiestView struct {
	Node  kv.NodeID `json:"node"`
	Share float64   `json:"share"`
	// Nodes counts the live ones, among which the work could be divided.
	Nodes int `json:"nodes"`
}

// busiest has no error to give, since a failed survey must not cost a run its result.
func (in *invocation) busiest(ctx context.Context) busiestView {
	survey, err := in.admin.Survey(ctx)
	if err != nil {
		return busiestView{}
	}
	return viewBusiest(survey.Nodes)
}

func viewBusiest(nodes []admin.Node) busiestView {
	var v busiestView
	var most, total float64
	for _, n := range nodes {
		if total += n.Load.Work; n.Load.Work > most {
			v.Node, most = n.ID, n.Load.Work
		}
		if n.State == kv.Live {
			v.Nodes++
		}
	}
	if most == 0 {
		return busiestView{}
	}
	v.Share = most / total
	return v
}

func (v busiestView) String() string {
	if v.Node == 0 {
		return "not measured"
	}
	return fmt.Sprintf("%s of the load (node %d, %.1f times the mean)", formatShare(v.Share), v.Node, v.Share*float64(v.Nodes))
}
