package main

import (
	"strings"
	"testing"
	"time"

	"github.com/rangekv/rangekv/internal/bench"
)

func turnsOf(latency time.Duration, rates ...float64) []turn {
	var turns []turn
	for _, rate := range rates {
		stats := bench.Stats{PerSecond: rate, P50: latency, P99: 2 * latency, P999: 3 * latency}
		turns = append(turns, turn{Stats: stats, serverCPU: latency / 100, clientCPU: latency / 1000})
	}
	return turns
}

func TestReportHasMediansAndTheirRatios(t *testing.T) {
	o, err := parseOptions(nil)
	if err != nil {
		t.Fatal(err)
	}
	cells, err := o.cells()
	if err != nil {
		t.Fatal(err)
	}
	var report strings.Builder
	if err := printReport(&report, o, "an abacus", []row{
		{cell: cells[0], etcdSetting: 2, turns: map[string][]turn{
			rangekvName: turnsOf(time.Millisecond, 9000, 1000, 3000),
			etcdName:    turnsOf(4*time.Millisecond, 100, 700, 600),
		}},
		{cell: cells[2], turns: map[string][]turn{rangekvName: turnsOf(time.Millisecond, 10, 20)}},
	}); err != nil {
		t.Fatal(err)
	}
	const want = `machine: an abacus
load:    100,000 keys of 24 bytes, 256-byte values, Zipf 0.99 (scattered), 256 callers
method:  3 nodes on loopback, syncing on; the median of 3 runs of 10s, each after 1s of warm-up

WORKLOAD  SYSTEM               PER SECOND  P50       P99       P99.9      SERVER CPU/OP  CLIENT CPU/OP
c         rangekv              3,000       1.000 ms  2.000 ms  3.000 ms   10.0 µs        1.0 µs
c         etcd, 2 connections  600         4.000 ms  8.000 ms  12.000 ms  40.0 µs        4.0 µs
c         rangekv / etcd       5.00x       0.25x     0.25x     0.25x      0.25x          0.25x
puts      rangekv              15          1.000 ms  2.000 ms  3.000 ms   10.0 µs        1.0 µs
`
	if report.String() != want {
		t.Errorf("got\n%s\nwant\n%s", &report, want)
	}
}

func TestBadOptionsAreRefused(t *testing.T) {
	for args, want := range map[string]string{
		"puts":                       "unexpected argument",
		"--workloads=":               "--workloads is empty",
		"--workloads c,g":            `unknown workload "g"`,
		"--suite narrow":             `--suite cannot be "narrow"`,
		"--suite wide --rows import": `unknown row "import"`,
		"--rows=":                    "--rows is empty",
		"--rows c --workloads a":     "does not go with",
		"--suite all --keys 0":       "--keys cannot be 0",
		"--rounds 0":                 "--rounds cannot be 0",
		"--only redis":               `--only cannot be "redis"`,
		"--etcd-connections 1,0":     "--etcd-connections cannot be 0",
		"--value-size lots":          "give a size",
		"--profile out":              "needs --only rangekv",
		"--profile out --only rangekv --duration 10ms": "at least 1s",
	} {
		if _, err := parseOptions(strings.Fields(args)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", args, err, want)
		}
	}
}
