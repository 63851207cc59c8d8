package cli

import (
	"fmt"
	"io"

	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rebalance/trial"
)

// printTrial writes the two layouts side by side.
func printTrial(w io.Writer, r trial.Result) error {
	table := newTable(w)
	fmt.Fprintln(table, "\tPRESENT\tPROPOSED")
	present, proposed := describeFigures(r.Present), describeFigures(r.Proposed)
	for i, row := range present {
		fmt.Fprintf(table, "%s\t%s\t%s\n", row[0], row[1], proposed[i][1])
	}
	var s summary
	s.add("data", "%s, %s, on %s", admin.Count(r.Keys, "key"), formatSize(r.Bytes), admin.Count(r.Nodes, "node"))
	s.add("to move", "%s would be on another node: %s of replicas", admin.Count(r.MovedKeys, "key"), formatSize(r.MovedBytes))
	s.add("", "a keyspace keeps its scheme, so a change copies every key to a new one")
	if r.Requests > 0 {
		s.add("load", "from %s", admin.Count(r.Requests, "sampled request"))
	} else {
		s.add("load", "no request was sampled, so every key counts as equally busy")
	}
	s.add("skew", "the most that one has, over the mean")
	s.add("prefix", "a key up to its first %q", r.Separator)
	if r.Estimated {
		s.add("ranges", "those that do not exist yet are estimated from a sample of the keys")
	}
	fmt.Fprintf(table, "\n%s\n", &s)
	return table.Flush()
}

// describeFigures returns a label and a text for each row.
func describeFigures(f trial.Figures) [][2]string {
	scheme := f.Scheme
	if f.Separator != "" {
		scheme += fmt.Sprintf(", up to %q", f.Separator)
	}
	noun := map[string]string{kv.RangeScheme: "range", kv.HashScheme: "bucket", kv.RingScheme: "arc"}[f.Scheme]
	peak := func(p trial.Peak, detail string) string {
		if p.Partition == "" {
			return "-"
		}
		return fmt.Sprintf("%s: %.1f%% of the %s", p.Partition, 100*p.Share, detail)
	}
	skew := func(s trial.Skew) string { return fmt.Sprintf("bytes %.2f, load %.2f", s.Bytes, s.Load) }
	return [][2]string{
		{"scheme", scheme},
		{"partitions", admin.Count(f.Partitions, noun)},
		{"largest", peak(f.Largest, "bytes, "+formatSize(f.Largest.Bytes))},
		{"hottest", peak(f.Hottest, "load")},
		{"skew over partitions", skew(f.PartitionSkew)},
		{"skew over nodes", skew(f.NodeSkew)},
		{"a get or put touches", admin.Count(f.Fanout.Point, noun)},
		{"a scan of one prefix", admin.Count(f.Fanout.PrefixScan, noun)},
		{"a scan across prefixes", admin.Count(f.Fanout.WideScan, noun)},
		{"a watch of one prefix", admin.Count(f.Fanout.PrefixWatch, noun)},
		{"a watch across prefixes", admin.Count(f.Fanout.WideWatch, noun)},
	}
}
