package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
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

var (
	perSecond = column{"PER SECOND", func(t turn) float64 { return t.PerSecond }, bench.FormatRate}
	p50       = column{"P50", func(t turn) float64 { return float64(t.P50) }, formatLatency}
	p99       = column{"P99", func(t turn) float64 { return float64(t.P99) }, formatLatency}
	writeGap  = column{"GAP", func(t turn) float64 { return float64(t.gap) }, formatLatency}
)

var columns = []column{
	perSecond, p50, p99,
	{"P99.9", func(t turn) float64 { return float64(t.P999) }, formatLatency},
	{"SERVER CPU/OP", func(t turn) float64 { return float64(t.serverCPU) }, formatMicroseconds},
	{"CLIENT CPU/OP", func(t turn) float64 { return float64(t.clientCPU) }, formatMicroseconds},
}

func formatLatency(nanoseconds float64) string {
	return bench.FormatLatency(time.Duration(nanoseconds))
}

func formatMicroseconds(nanoseconds float64) string { return fmt.Sprintf("%.1f µs", nanoseconds/1000) }

func (c column) median(turns []turn) float64 {
	var values []float64
	for _, t := range turns {
		values = append(values, c.of(t))
	}
	return median(values)
}

func median[T float64 | time.Duration](values []T) T {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

func printReport(w io.Writer, o options, machine string, rows []row) error {
	if len(rows) == 0 {
		return nil
	}
	var paces []string
	for _, r := range rows {
		if r.method.timed {
			paces = append(paces, fmt.Sprintf("the median of %s of %v, each after %v of warm-up",
				english.Plural(r.rounds, "run", ""), r.config.Duration, r.config.Warmup))
		}
	}
	fmt.Fprintf(w, "machine: %s\nload:    %s\nmethod:  %d nodes on loopback, syncing on", machine, o.load.Describe(), nodeCount)
	if len(paces) > 0 {
		fmt.Fprintf(w, "; %s\n\n", strings.Join(slices.Compact(paces), "; then "))
		if err := printFigures(w, rows); err != nil {
			return err
		}
	} else {
		fmt.Fprintln(w)
	}
	if !o.judged() {
		return nil
	}
	fmt.Fprintln(w)
	return printVerdicts(w, rows)
}

// printFigures gives every column of the rows that ran for a set time.
func printFigures(w io.Writer, rows []row) error {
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
		if !r.method.timed || r.err != nil {
			continue
		}
		ours, theirs := r.turns[rangekvName], r.turns[etcdName]
		if ours != nil {
			line(r.name, rangekvName, func(c column) string { return c.format(c.median(ours)) })
		}
		if theirs != nil {
			system := etcdName + ", " + r.describeSetting()
			line(r.name, system, func(c column) string { return c.format(c.median(theirs)) })
		}
		if ours != nil && theirs != nil {
			line(r.name, "rangekv / etcd", func(c column) string { return fmt.Sprintf("%.2fx", c.median(ours)/c.median(theirs)) })
		}
	}
	return table.Flush()
}
