package main

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/rangekv/rangekv/internal/bench"
)

// column is one figure of a turn.
type column struct {
	title  string
	of     func(turn) float64
	format func(float64) string
}

var columns = []column{
	{"PER SECOND", func(t turn) float64 { return t.PerSecond }, bench.FormatRate},
	{"P50", func(t turn) float64 { return float64(t.P50) }, formatLatency},
	{"P99", func(t turn) float64 { return float64(t.P99) }, formatLatency},
	{"P99.9", func(t turn) float64 { return float64(t.P999) }, formatLatency},
	{"SERVER CPU/OP", func(t turn) float64 { return float64(t.serverCPU) }, formatCPU},
	{"CLIENT CPU/OP", func(t turn) float64 { return float64(t.clientCPU) }, formatCPU},
}

func formatLatency(nanoseconds float64) string {
	return bench.FormatLatency(time.Duration(nanoseconds))
}

func formatCPU(nanoseconds float64) string { return fmt.Sprintf("%.1f µs", nanoseconds/1000) }

func (c column) median(turns []turn) float64 {
	var values []float64
	for _, t := range turns {
		values = append(values, c.of(t))
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

func printReport(w io.Writer, o options, machine string, rows []row) error {
	if len(rows) == 0 {
		return nil
	}
	fmt.Fprintf(w, "machine: %s\nload:    %s\nmethod:  %d nodes on loopback, syncing on; the median of %s of %v, each after %v of warm-up\n\n",
		machine, o.load.Describe(), nodeCount, english.Plural(o.rounds, "run", ""), o.load.Duration, o.load.Warmup)
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	line := func(workload, system string, cell func(column) string) {
		fmt.Fprintf(table, "%s\t%s", workload, system)
		for _, c := range columns {
			fmt.Fprintf(table, "\t%s", cell(c))
		}
		fmt.Fprintln(table)
	}
	line("WORKLOAD", "SYSTEM", func(c column) string { return c.title })
	for _, r := range rows {
		ours, theirs := r.turns[rangekvName], r.turns[etcdName]
		if ours != nil {
			line(r.workload, rangekvName, func(c column) string { return c.format(c.median(ours)) })
		}
		if theirs != nil {
			system := etcdName + ", " + english.Plural(r.etcdConnections, "connection", "")
			line(r.workload, system, func(c column) string { return c.format(c.median(theirs)) })
		}
		if ours != nil && theirs != nil {
			line(r.workload, "rangekv / etcd", func(c column) string { return fmt.Sprintf("%.2fx", c.median(ours)/c.median(theirs)) })
		}
	}
	return table.Flush()
}
