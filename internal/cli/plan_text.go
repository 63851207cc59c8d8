package cli

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rebalance"
)

// print writes the plan with only its first steps, and what matters most last.
func (v planView) print(w io.Writer, steps int) error {
	table := newTable(w)
	if steps > 0 {
		fmt.Fprintln(table, "STEP\tRANGE\tNODES\tCOPIES\tREASON")
		for _, s := range v.Steps[:steps] {
			fmt.Fprintf(table, "%s\t%d\t%s\t%s\t%s\n",
				s.Kind, s.Range, cmp.Or(formatMove(s.From, s.To), "-"), formatSize(s.Bytes), printable(s.Reason))
		}
		if rest := len(v.Steps) - steps; rest > 0 {
			fmt.Fprintf(table, "and %d more: --limit 0 lists them\n", rest)
		}
		fmt.Fprintln(table)
	}
	fmt.Fprintln(table, "NODE\tSTATE\tLOCALITY\tREPLICAS\tAFTER\tSIZE\tAFTER")
	for _, n := range v.Nodes {
		fmt.Fprintf(table, "%d\t%s\t%s\t%d\t%d\t%s\t%s\n", n.ID, n.State, cmp.Or(n.Locality, "-"),
			n.ReplicasBefore, n.ReplicasAfter, formatSize(n.BytesBefore), formatSize(n.BytesAfter))
	}
	fmt.Fprintf(table, "\n%s\n", v.summary())
	return table.Flush()
}

func (v planView) summary() *summary {
	var s summary
	if len(v.Steps) == 0 {
		s.add("steps", "none")
	} else {
		s.add("steps", "%d (%s)", len(v.Steps), countKinds(v.Steps))
		s.add("to move", "%s, in %s at the present rate", formatSize(v.Bytes), formatEstimate(v.Seconds))
	}
	if v.Paused {
		s.add("", "rebalance.paused is set, so only repair is planned")
	}
	if len(v.NoQuorum) == 0 {
		s.add("quorum", "every range has one")
	} else {
		s.add("quorum", "%s would have none, and could not serve", admin.Count(len(v.NoQuorum), "range"))
		addItems(&s, v.NoQuorum, len(v.NoQuorum), "rangekv plan --json", func(id kv.RangeID) string {
			if id == kv.SystemRange {
				return fmt.Sprintf("range %d, the system range: the whole cluster would stop", id)
			}
			return fmt.Sprintf("range %d", id)
		})
	}
	s.addUnmet(v.Unmet, v.UnmetCount, "rangekv plan --json")
	return &s
}

func countKinds(steps []stepView) string {
	counts := map[rebalance.Kind]int{}
	for _, step := range steps {
		counts[step.Kind]++
	}
	var parts []string
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, admin.Count(counts[kind], string(kind)))
	}
	return strings.Join(parts, ", ")
}

func formatEstimate(seconds float64) string {
	if seconds < 1 {
		return "under a second"
	}
	return "about " + time.Duration(seconds*float64(time.Second)).Round(time.Second).String()
}
