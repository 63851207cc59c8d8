package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rangekv/rangekv/kv"
)

type nodeView struct {
	ID           kv.NodeID    `json:"id"`
	Addr         string       `json:"addr"`
	State        kv.NodeState `json:"state"`
	Locality     kv.Locality  `json:"locality"`
	Weight       float64      `json:"weight"`
	Replicas     int          `json:"replicas"`
	Leaders      int          `json:"leaders"`
	Standing     string       `json:"standing"`
	Bytes        int64        `json:"bytes"`
	DiskFree     int64        `json:"disk_free_bytes"`
	DiskCapacity int64        `json:"disk_capacity_bytes"`
	Reads        float64      `json:"reads_per_second"`
	Writes       float64      `json:"writes_per_second"`

	standing kv.Standing
}

const nodeHeader = "ID\tADDR\tSTATE\tLOCALITY\tWEIGHT\tREPLICAS\tLEADERS\tSIZE\tFREE\tREADS/S\tWRITES/S"

func (n nodeView) row() string {
	free := "-"
	if n.DiskCapacity > 0 {
		free = formatSize(n.DiskFree)
	}
	return fmt.Sprintf("%d\t%s\t%s\t%s\t%v\t%d\t%d\t%s\t%s\t%.0f\t%.0f",
		n.ID, printable(n.Addr), formatState(n.State, n.standing), cmp.Or(n.Locality, "-"), n.Weight,
		n.Replicas, n.Leaders, formatSize(n.Bytes), free, n.Reads, n.Writes)
}

func formatStanding(standing kv.Standing) string { return cmp.Or(string(standing), "member") }

// formatState adds a node's standing, unless that is the usual one.
func formatState(state kv.NodeState, standing kv.Standing) string {
	if standing == kv.Member {
		return string(state)
	}
	return fmt.Sprintf("%s,%s", state, standing)
}

func nodesCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "nodes", Short: "List the nodes", Args: argCount(0, 0)}
	return clientCommand(cmd, func(ctx context.Context, in *invocation, _ []string) error {
		survey, err := in.admin.Survey(ctx)
		if err != nil {
			return err
		}
		var views []nodeView
		for _, n := range survey.Nodes {
			views = append(views, nodeView{
				ID: n.ID, Addr: n.Addr, State: n.State, Locality: n.Locality, Weight: n.Weight,
				Replicas: n.Replicas, Leaders: n.Leaders, Standing: formatStanding(n.Standing), standing: n.Standing,
				Bytes: n.Bytes, DiskFree: n.Disk.Free, DiskCapacity: n.Disk.Capacity, Reads: n.Load.Reads, Writes: n.Load.Writes,
			})
		}
		return printList(in, views, nodeHeader, nodeView.row)
	})
}
