package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rebalance"
)

// planView is a forecast as users see it. No list is null.
type planView struct {
	Steps      []stepView        `json:"steps"`
	Bytes      int64             `json:"bytes"`
	Seconds    float64           `json:"seconds"`
	Nodes      []plannedNodeView `json:"nodes"`
	NoQuorum   []kv.RangeID      `json:"no_quorum"`
	Unmet      []kv.Unmet        `json:"unmet"`
	UnmetCount int               `json:"unmet_ranges"`
	Paused     bool              `json:"paused"`
}

type stepView struct {
	Kind  rebalance.Kind `json:"kind"`
	Range kv.RangeID     `json:"range"`
	kv.Move
	Bytes  int64  `json:"bytes"`
	Reason string `json:"reason"`
}

type plannedNodeView struct {
	ID             kv.NodeID   `json:"id"`
	State          string      `json:"state"`
	Locality       kv.Locality `json:"locality"`
	ReplicasBefore int         `json:"replicas_before"`
	ReplicasAfter  int         `json:"replicas_after"`
	BytesBefore    int64       `json:"bytes_before"`
	BytesAfter     int64       `json:"bytes_after"`
}

func planCommand() *cobra.Command {
	var add, lose []string
	var scheme schemePlan
	limit := limitFlag(20)
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "Show what the rebalancer would do, or how another scheme would lay keys out",
		Long: "Show what the rebalancer would do until it rests, now or after a change of nodes. With --scheme,\n" +
			"compare a keyspace's layout with another, reading all its keys or a file of them. It changes nothing.",
		Example: "  rangekv plan --add-node zone=a --add-node zone=b\n  rangekv plan --lose zone=a --lose node=7\n" +
			"  rangekv plan --scheme hash --separator /\n  rangekv plan --scheme ring --keys keys.txt --nodes 5",
		Args: argCount(0, 0),
	}
	cmd.Flags().StringArrayVar(&add, "add-node", nil, "suppose that a node joins at `LOCALITY`, which may be ''; can be repeated")
	cmd.Flags().StringArrayVar(&lose, "lose", nil, "suppose that the nodes with `NAME=VALUE` die, as in zone=a or node=3; can be repeated")
	cmd.Flags().Var(&limit, "limit", "list at most `N` steps, unless with --json; 0 is all")
	scheme.addFlags(cmd)
	return clientCommand(cmd, func(ctx context.Context, in *invocation, _ []string) error {
		if err := scheme.check(cmd.Flags().Changed); err != nil {
			return err
		}
		if scheme.spec.Scheme != "" {
			return scheme.run(ctx, in)
		}
		what := admin.WhatIf{Lose: lose}
		for _, text := range add {
			if err := kv.Locality(text).Check(); err != nil {
				return err
			}
			what.Add = append(what.Add, kv.Locality(text))
		}
		outlook, err := in.admin.Plan(ctx, what)
		if err != nil {
			return err
		}
		view := viewPlan(outlook, len(add))
		if in.json {
			return printJSON(in.out, view)
		}
		return view.print(in.out, limit.of(len(view.Steps)))
	})
}

// viewPlan takes the last of the outlook's nodes for those that were added.
func viewPlan(outlook admin.Outlook, added int) planView {
	v := planView{
		Steps: []stepView{}, Bytes: outlook.Bytes, Seconds: outlook.Duration.Seconds(), NoQuorum: []kv.RangeID{},
		Unmet: append([]kv.Unmet{}, outlook.Unmet...), UnmetCount: outlook.UnmetCount, Paused: outlook.Start.Settings.RebalancePaused,
	}
	for _, step := range outlook.Steps {
		v.Steps = append(v.Steps, stepView{Kind: step.Kind, Range: step.Range.ID, Move: step.Move, Bytes: step.Bytes, Reason: step.Reason})
	}
	for _, desc := range outlook.NoQuorum {
		v.NoQuorum = append(v.NoQuorum, desc.ID)
	}
	replicasBefore, bytesBefore := holdings(outlook.Start)
	replicasAfter, bytesAfter := holdings(outlook.End)
	for i, n := range outlook.Start.Nodes {
		state := formatState(n.State, n.Standing)
		if i >= len(outlook.Start.Nodes)-added {
			state = "new"
		}
		v.Nodes = append(v.Nodes, plannedNodeView{
			ID: n.ID, State: state, Locality: n.Locality,
			ReplicasBefore: replicasBefore[n.ID], ReplicasAfter: replicasAfter[n.ID],
			BytesBefore: bytesBefore[n.ID], BytesAfter: bytesAfter[n.ID],
		})
	}
	return v
}

func holdings(view rebalance.View) (replicas map[kv.NodeID]int, bytes map[kv.NodeID]int64) {
	replicas, bytes = map[kv.NodeID]int{}, map[kv.NodeID]int64{}
	for _, r := range view.Ranges {
		for _, id := range r.Voters() {
			replicas[id]++
			bytes[id] += r.Bytes
		}
	}
	return replicas, bytes
}
