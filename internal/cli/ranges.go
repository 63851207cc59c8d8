package cli

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/kv"
)

const rangeHeader = "ID\tKEYSPACE\tSTART\tEND\tEPOCH\tSTATE\tLEADER\tREPLICAS\tKEYS\tSIZE\tREADS/S\tWRITES/S\tNOTE"

func rangeRow(v admin.RangeView) string {
	start, end := formatBounds(v.SpanView)
	return fmt.Sprintf("%d\t%s\t%s\t%s\t%d\t%s\t%s\t%s\t%d\t%s\t%.0f\t%.0f\t%s",
		v.ID, v.Keyspace, start, end, v.Epoch, v.State,
		formatLeader(v.Leader), formatNodes(v.Replicas), v.Keys, formatSize(v.Bytes), v.Reads, v.Writes, rangeNote(v))
}

func rangeNote(v admin.RangeView) string {
	var notes []string
	if v.Progress.Phase != "" {
		notes = append(notes, formatProgress(v.Progress))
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
		var views []admin.RangeView
		for _, r := range survey.Ranges {
			if all || r.Keyspace == in.keyspace {
				views = append(views, r.View())
			}
		}
		return printList(in, views, rangeHeader, rangeRow)
	})
}

func formatBounds(v admin.SpanView) (start, end string) {
	start, end = formatBound(v.Span.Start, "(min)"), formatBound(v.Span.End, "(max)")
	if v.Partition != nil {
		if start = formatHashedBound(v.Scheme, v.Span.Start); kv.KeyspaceOf(v.Span.End) == kv.KeyspaceOf(v.Span.Start) {
			end = formatHashedBound(v.Scheme, v.Span.End)
		}
	}
	return start, end
}

func formatBound(storedKey, open string) string {
	return cmp.Or(formatKey(kv.UserKey(storedKey)), open)
}

func formatHashedBound(scheme, storedKey string) string {
	partition := "(" + formatPartition(scheme, kv.PartitionOf(storedKey)) + ")"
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
