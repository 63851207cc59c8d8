package main

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"
)

func cellsOf(t *testing.T, args string) []cell {
	t.Helper()
	o, err := parseOptions(strings.Fields(args))
	if err != nil {
		t.Fatal(err)
	}
	cells, err := o.cells()
	if err != nil {
		t.Fatal(err)
	}
	return cells
}

func TestEveryRowHasItsOwnNameAndATarget(t *testing.T) {
	seen := map[string]bool{}
	for _, c := range cellsOf(t, "--suite all") {
		if seen[c.name] || len(c.goals) == 0 {
			t.Errorf("row %s: repeated %v, with %d targets", c.name, seen[c.name], len(c.goals))
		}
		seen[c.name] = true
		if size := c.config.Keys * int(c.config.KeyBytes+c.config.ValueBytes); size > maxReshapedBytes {
			t.Errorf("row %s loads %d bytes", c.name, size)
		}
	}
}

func TestFlagsChooseRowsAndTheirPace(t *testing.T) {
	cells := cellsOf(t, "--rows key-10,grpc-puts --duration 300ms --rounds 2")
	if names := namesOf(cells); !slices.Equal(names, []string{"grpc-puts", "key-10"}) {
		t.Errorf("got the rows %v", names)
	}
	for _, c := range cells {
		if c.rounds != 2 || c.config.Duration != 300*time.Millisecond || c.config.Warmup != 100*time.Millisecond {
			t.Errorf("row %s has %d rounds of %v after %v", c.name, c.rounds, c.config.Duration, c.config.Warmup)
		}
	}
}

func TestVerdicts(t *testing.T) {
	cells := cellsOf(t, "--rows c,one-get,import")
	var report strings.Builder
	if err := printVerdicts(&report, []row{
		{cell: cells[0], etcdSetting: 2, turns: map[string][]turn{
			rangekvName: turnsOf(3*time.Millisecond, 900), etcdName: turnsOf(4*time.Millisecond, 100),
		}},
		{cell: cells[1], turns: map[string][]turn{rangekvName: turnsOf(time.Millisecond, 1000)}},
		{cell: cells[2], err: errors.New("refused")},
	}); err != nil {
		t.Fatal(err)
	}
	const want = `ROW      FIGURE      RANGEKV   ETCD      RATIO  TARGET        VERDICT  ETCD'S CLIENT
c        per second  900       100       9.00x  at least 9x   met      2 connections
c        p99         6.000 ms  8.000 ms  0.75x  at most 0.5x  MISSED   2 connections
one-get  p50         1.000 ms  -         -      at most 0.3x  -        -
import   per second  -         -         -      at least 2x   FAILED   -
`
	if report.String() != want {
		t.Errorf("got\n%s\nwant\n%s", &report, want)
	}
}
