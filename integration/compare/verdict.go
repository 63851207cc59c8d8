package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
)

// goal bounds the ratio of rangekv's figure to etcd's.
type goal struct {
	figure column
	// kind, if set, narrows the figure to one kind of operation.
	kind    string
	ratio   float64
	ceiling bool
}

func faster(ratio float64) goal { return goal{figure: perSecond, ratio: ratio} }

func atMost(figure column, ratio float64) goal {
	return goal{figure: figure, ratio: ratio, ceiling: true}
}

func (g goal) of(kind string) goal {
	g.kind = kind
	return g
}

func (g goal) String() string {
	if g.ceiling {
		return fmt.Sprintf("at most %vx", g.ratio)
	}
	return fmt.Sprintf("at least %vx", g.ratio)
}

// median returns a system's figure, and that as text.
func (g goal) median(turns []turn) (float64, string) {
	if len(turns) == 0 {
		return 0, "-"
	}
	var narrowed []turn
	for _, t := range turns {
		if g.kind != "" {
			t.Stats = t.Kinds[g.kind]
		}
		narrowed = append(narrowed, t)
	}
	figure := g.figure.median(narrowed)
	return figure, g.figure.format(figure)
}

func (g goal) judge(ours, theirs float64) (ratio, verdict string) {
	if ours == 0 || theirs == 0 {
		return "-", "-"
	}
	r, verdict := ours/theirs, "MISSED"
	if g.ceiling && r <= g.ratio || !g.ceiling && r >= g.ratio {
		verdict = "met"
	}
	return fmt.Sprintf("%.2fx", r), verdict
}

// misses returns an error that names the rows which ran on both systems and did not meet a goal.
func misses(rows []row) error {
	var names []string
	for _, r := range rows {
		if len(r.turns) == 2 && slices.ContainsFunc(r.goals, func(g goal) bool {
			ours, _ := g.median(r.turns[rangekvName])
			theirs, _ := g.median(r.turns[etcdName])
			_, verdict := g.judge(ours, theirs)
			return verdict != "met"
		}) {
			names = append(names, r.name)
		}
	}
	if names == nil {
		return nil
	}
	return fmt.Errorf("missed: %s", strings.Join(names, ", "))
}

func printVerdicts(w io.Writer, rows []row) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ROW\tFIGURE\tRANGEKV\tETCD\tRATIO\tTARGET\tVERDICT\tETCD'S CLIENT")
	for _, r := range rows {
		for _, g := range r.goals {
			figure := strings.TrimSpace(g.kind + " " + strings.ToLower(g.figure.title))
			ours, ourText := g.median(r.turns[rangekvName])
			theirs, theirText := g.median(r.turns[etcdName])
			ratio, verdict := g.judge(ours, theirs)
			setting := "-"
			if r.turns[etcdName] != nil {
				setting = r.describeSetting()
			}
			if r.err != nil {
				ratio, verdict = "-", "FAILED"
			}
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%v\t%s\t%s\n", r.name, figure, ourText, theirText, ratio, g, verdict, setting)
		}
	}
	return table.Flush()
}
