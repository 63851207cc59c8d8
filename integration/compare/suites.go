package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rangekv/rangekv/internal/bench"
)

const (
	// A data set of another shape than the flags give is kept within both of these.
	maxReshapedKeys  = 20_000
	maxReshapedBytes = 32 << 20
	// maxBytesInFlight bounds the callers of cells with large values.
	maxBytesInFlight = 16 << 20

	batchCallers    = 64
	clientProcesses = 16
	linkDelay       = 2 * time.Millisecond
)

// suite is a list of cells, and their pace unless flags give one.
type suite struct {
	name     string
	duration time.Duration
	cells    func(base cell) []cell
}

var suites = []suite{
	{"targets", 3 * time.Second, targetCells},
	{"wide", 1500 * time.Millisecond, wideCells},
	{"transactions", 3 * time.Second, transactionCells},
}

// targetCells has reads before writes, and inserts last, since the cells share clusters.
func targetCells(base cell) []cell {
	tail := atMost(p99, 0.5)
	one, grpc, http := base.callers(1), base.by(generated(grpcProtocol)), base.by(generated(httpProtocol))
	// A run of writes spans checkpoints and compactions, so that it pays for them.
	long := base
	long.config.Duration *= 3
	// A kill varies more than a run of many operations does.
	kills := base
	kills.rounds = 2*base.rounds - 1
	return []cell{
		base.row("c", "c", faster(9), tail),
		base.row("scans", "scans", faster(4), tail),
		one.row("one-get", "c", atMost(p50, 0.3)),
		grpc.row("grpc-gets", "c", faster(1.5)),
		http.row("http-gets", "c", faster(2)),
		base.row("b", "b", faster(9), tail),
		long.row("a", "a", faster(7), tail),
		long.row("puts", "puts", faster(5), tail),
		one.row("one-put", "puts", atMost(p50, 0.6)),
		grpc.row("grpc-puts", "puts", faster(2)),
		http.row("http-puts", "puts", faster(2)),
		base.row("e", "e", faster(4), tail),
		base.by(importing).row("import", "puts", faster(2)),
		base.by(exporting).row("export", "scans", faster(2)),
		kills.by(failover(false)).row("kill-leader", "puts", atMost(writeGap, 0.75)),
		kills.by(failover(true)).row("kill-oracle", "puts", atMost(writeGap, 0.75)),
	}
}

// wideCells is in the same kind of order, for each shape of data.
func wideCells(base cell) []cell {
	twice := faster(2)
	crowd, uniform, skewed, spread := base.callers(4096), base.zipf(0), base.zipf(2.5), base.by(inProcesses(clientProcesses))
	cells := []cell{
		crowd.row("callers-4096-gets", "c", twice),
		uniform.row("zipf-0-gets", "c", twice),
		skewed.row("zipf-2.5-gets", "c", twice),
		spread.row("processes-gets", "c", twice),
		base.row("reverse-scans", "reverse", twice),
		base.callers(1).row("callers-1", "a", twice),
		base.callers(16).row("callers-16", "a", twice),
		crowd.row("callers-4096-puts", "puts", twice),
		uniform.row("zipf-0-puts", "puts", twice),
		spread.row("processes-puts", "puts", twice),
		skewed.row("zipf-2.5-puts", "puts", twice),
		base.row("deletes", "deletes", twice.of("delete")),
	}
	keyBytes, valueBytes := base.config.KeyBytes, base.config.ValueBytes
	for _, size := range []struct {
		name  string
		bytes bench.Bytes
	}{{"8", 8}, {"4k", 4 << 10}, {"64k", 64 << 10}, {"1m", 1 << 20}} {
		sized := base.reshape(keyBytes, size.bytes)
		cells = append(cells, sized.row("value-"+size.name+"-gets", "c", twice), sized.row("value-"+size.name+"-puts", "puts", twice))
	}
	small := base.reshape(keyBytes, valueBytes)
	distant, foreign := small, small.by(byYCSB)
	distant.delay = linkDelay
	return append(cells,
		base.reshape(10, valueBytes).row("key-10", "a", twice),
		base.reshape(1<<10, valueBytes).row("key-1k", "a", twice),
		small.row("mixed", "mixed", twice.of("get"), atMost(p99, 0.5).of("get"), twice.of("put"), atMost(p99, 0.5).of("put")),
		distant.row("delay-gets", "c", twice),
		distant.row("delay-puts", "puts", twice),
		foreign.row("ycsb-c", "c", twice),
		foreign.row("ycsb-b", "b", twice),
		foreign.row("ycsb-a", "a", twice),
	)
}

func transactionCells(base cell) []cell {
	twice, uniform, noLater := faster(2), base.zipf(0), atMost(p50, 1)
	batches := uniform.callers(min(base.config.Callers, batchCallers))
	return []cell{
		uniform.by(transferring).row("transfers", "puts", twice),
		batches.by(batching(false)).row("batches", "puts", twice),
		batches.by(batching(true)).row("batches-across", "puts", twice),
		uniform.by(watching(steadyPuts)).row("watch-delay", "puts", noLater.of(sinceAnswer), noLater.of(sinceCall)),
		uniform.by(watching(0)).row("watch-events", "puts", twice),
	}
}

func (c cell) row(name, workload string, goals ...goal) cell {
	c.name, c.config.Workload, c.goals = name, workload, goals
	return c
}

func (c cell) by(m method) cell {
	c.method = m
	return c
}

func (c cell) callers(n int) cell {
	c.config.Callers = n
	return c
}

func (c cell) zipf(exponent float64) cell {
	c.config.Zipf = exponent
	return c
}

func (c cell) reshape(keyBytes, valueBytes bench.Bytes) cell {
	c.config.KeyBytes, c.config.ValueBytes = keyBytes, valueBytes
	c.config.Keys = min(c.config.Keys, maxReshapedKeys, maxReshapedBytes/max(int(keyBytes+valueBytes), 1))
	return c.callers(min(c.config.Callers, maxBytesInFlight/max(int(valueBytes), 1)))
}

// cells returns the rows that the options ask for, in the order to run them.
func (o options) cells() (cells []cell, err error) {
	base := cell{method: generated(clientProtocol), config: o.load, rounds: o.rounds}
	if o.judged() {
		if cells, err = o.suiteCells(base); err != nil {
			return nil, err
		}
	} else {
		for _, workload := range o.workloads {
			cells = append(cells, base.row(workload, workload))
		}
	}
	for _, c := range cells {
		if err := c.config.Check(); err != nil {
			return nil, err
		}
	}
	return cells, nil
}

func (o options) suiteCells(base cell) (cells []cell, err error) {
	wanted := cmp.Or(o.suite, "all")
	for _, s := range suites {
		if wanted != "all" && wanted != s.name {
			continue
		}
		if !o.given("duration") {
			base.config.Duration = s.duration
		}
		if !o.given("warmup") {
			base.config.Warmup = min(o.load.Warmup, base.config.Duration/3)
		}
		cells = append(cells, s.cells(base)...)
	}
	if cells == nil {
		return nil, fmt.Errorf("--suite cannot be %q: give targets, wide, transactions or all", o.suite)
	}
	if !o.given("rows") {
		return cells, nil
	}
	names := namesOf(cells)
	for _, name := range o.rows {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("unknown row %q: the choices are %s", name, strings.Join(names, ", "))
		}
	}
	if len(o.rows) == 0 {
		return nil, fmt.Errorf("--rows is empty: the choices are %s", strings.Join(names, ", "))
	}
	return slices.DeleteFunc(cells, func(c cell) bool { return !slices.Contains(o.rows, c.name) }), nil
}

func namesOf(cells []cell) (names []string) {
	for _, c := range cells {
		names = append(names, c.name)
	}
	return names
}

// rowHelp lists the rows of each suite.
func rowHelp() string {
	const namesPerLine = 5
	var help strings.Builder
	for _, s := range suites {
		title := s.name
		for names := range slices.Chunk(namesOf(s.cells(cell{})), namesPerLine) {
			fmt.Fprintf(&help, "  %-14s%s\n", title, strings.Join(names, " "))
			title = ""
		}
	}
	return help.String()
}
