package cli

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/kv"
)

// rangeView is a range as users see it. An open bound is the empty string. In a
// hashed keyspace each bound is a key in a partition, and an empty one is its start.
type rangeView struct {
	ID           kv.RangeID   `json:"id"`
	Keyspace     string       `json:"keyspace"`
	Start        *string      `json:"start,omitempty"`
	StartBase64  []byte       `json:"start_base64,omitempty"`
	End          *string      `json:"end,omitempty"`
	EndBase64    []byte       `json:"end_base64,omitempty"`
	Partition    *int         `json:"partition,omitempty"`
	EndPartition *int         `json:"end_partition,omitempty"`
	Epoch        kv.Epoch     `json:"epoch"`
	State        string       `json:"state"`
	Leader       kv.NodeID    `json:"leader"`
	Replicas     []kv.NodeID  `json:"replicas"`
	Keys         int64        `json:"keys"`
	Bytes        int64        `json:"bytes"`
	Reads        float64      `json:"reads_per_second"`
	Writes       float64      `json:"writes_per_second"`
	Progress     progressView `json:"progress,omitzero"`
	Spread       bool         `json:"reads_spread,omitempty"`

	span   kv.Span
	scheme string
}

func viewRange(r admin.Range) rangeView {
	view := rangeView{
		ID: r.ID, Keyspace: r.Keyspace, Epoch: r.Epoch, State: r.State.String(), Leader: r.Leader, Replicas: r.Voters(),
		Keys: r.Keys, Bytes: r.Bytes, Reads: r.Load.Reads, Writes: r.Load.Writes, span: r.Span,
		Progress: viewProgress(r.Progress), Spread: r.Spread,
	}
	view.Start, view.StartBase64 = textOrBytes(kv.UserKey(r.Span.Start))
	view.End, view.EndBase64 = textOrBytes(kv.UserKey(r.Span.End))
	if id := kv.KeyspaceOf(r.Span.Start); id.Class().Partitioned() {
		view.scheme, view.Partition, view.EndPartition = r.Spec.Scheme, new(kv.PartitionOf(r.Span.Start)), new(r.Spec.Partitions())
		if kv.KeyspaceOf(r.Span.End) == id {
			*view.EndPartition = kv.PartitionOf(r.Span.End)
		}
	}
	return view
}

func textOrBytes(key string) (*string, []byte) {
	if utf8.ValidString(key) {
		return &key, nil
	}
	return nil, []byte(key)
}

const rangeHeader = "ID\tKEYSPACE\tSTART\tEND\tEPOCH\tSTATE\tLEADER\tREPLICAS\tKEYS\tSIZE\tREADS/S\tWRITES/S\tNOTE"

func (v rangeView) row() string {
	start, end := formatBound(v.span.Start, "(min)"), formatBound(v.span.End, "(max)")
	if v.Partition != nil {
		if start = v.formatHashedBound(v.span.Start); kv.KeyspaceOf(v.span.End) == kv.KeyspaceOf(v.span.Start) {
			end = v.formatHashedBound(v.span.End)
		}
	}
	return fmt.Sprintf("%d\t%s\t%s\t%s\t%d\t%s\t%s\t%s\t%d\t%s\t%.0f\t%.0f\t%s",
		v.ID, v.Keyspace, start, end, v.Epoch, v.State,
		formatLeader(v.Leader), formatNodes(v.Replicas), v.Keys, formatSize(v.Bytes), v.Reads, v.Writes, v.note())
}

func (v rangeView) note() string {
	var notes []string
	if v.Progress.Phase != "" {
		notes = append(notes, v.Progress.String())
	}
	if v.Spread {
		notes = append(notes, "hot: reads are spread over its replicas")
	}
	return cmp.Or(strings.Join(notes, "; "), "-")
}

func rangesCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{Use: "ranges", Short: "List a keyspace's ranges, in key order", Args: argCount(0, 0)}
	cmd.Flags().BoolVar(&all, "all", false, "list every keyspace, and the system range")
	return clientCommand(cmd, func(ctx context.Context, in *invocation, _ []string) error {
		survey, err := in.admin.Survey(ctx)
		if err != nil {
			return err
		}
		if _, err := survey.Catalog.KeyspaceNamed(in.keyspace); err != nil {
			return err
		}
		var views []rangeView
		for _, r := range survey.Ranges {
			if all || r.Keyspace == in.keyspace {
				views = append(views, viewRange(r))
			}
		}
		return printList(in, views, rangeHeader, rangeView.row)
	})
}

func formatBound(storedKey, open string) string {
	return cmp.Or(formatKey(kv.UserKey(storedKey)), open)
}

func (v rangeView) formatHashedBound(storedKey string) string {
	partition := "(" + formatPartition(v.scheme, kv.PartitionOf(storedKey)) + ")"
	if key := kv.UserKey(storedKey); key != "" {
		return partition + " " + formatKey(key)
	}
	return partition
}

func formatPartition(scheme string, partition int) string {
	if scheme == kv.RingScheme {
		return fmt.Sprint("token ", partition)
	}
	return fmt.Sprint("bucket ", partition)
}

func formatLeader(id kv.NodeID) string {
	if id == 0 {
		return "none"
	}
	return strconv.FormatUint(uint64(id), 10)
}

func formatNodes(ids []kv.NodeID) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(ids), "[]"), " ", ",")
}
