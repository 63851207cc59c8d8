package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"
	"time"

	"github.com/magiconair/properties"
	ycsbclient "github.com/pingcap/go-ycsb/pkg/client"
	"github.com/pingcap/go-ycsb/pkg/measurement"
	"github.com/pingcap/go-ycsb/pkg/prop"
	_ "github.com/pingcap/go-ycsb/pkg/workload" // registers the core workload
	"github.com/pingcap/go-ycsb/pkg/ycsb"

	"github.com/rangekv/rangekv/integration/compare/binding"
	"github.com/rangekv/rangekv/internal/bench"
	"github.com/rangekv/rangekv/internal/session"
)

type ycsbPhase string

const (
	ycsbLoad ycsbPhase = "load"
	ycsbRun  ycsbPhase = "run"
)

// ycsbReads is the share of reads in each of YCSB's workloads. The rest are updates.
var ycsbReads = map[string]float64{"a": 0.5, "b": 0.95, "c": 1}

// byYCSB is the method in which go-ycsb loads, drives and times a system. It
// runs in a worker, since it keeps global state and prints as it goes.
var byYCSB = method{
	data: "ycsb", knob: connectionsKnob, timed: true,
	fill: func(ctx context.Context, a attempt) error {
		ctx, cancel := context.WithTimeout(ctx, bulkTimeout)
		defer cancel()
		c, err := hire(ctx, a.job(ycsbLoad))
		if err != nil {
			return err
		}
		defer c.dismiss()
		_, err = c.work()
		return err
	},
	run: func(ctx context.Context, a attempt) (turn, error) { return a.observeJobs(ctx, a.job(ycsbRun)) },
}

func ycsbProperties(c bench.Config, phase ycsbPhase, report string) *properties.Properties {
	if phase == ycsbLoad {
		// Its Zipfian choice reaches one key past the record count.
		c.Keys++
		c.Callers, c.Rate = min(c.Callers, c.Keys), 0
	}
	p := properties.NewProperties()
	p.DisableExpansion = true
	for name, value := range map[string]any{
		prop.DoTransactions: phase == ycsbRun, prop.RecordCount: c.Keys, prop.OperationCount: math.MaxInt64 / 4,
		prop.ThreadCount: c.Callers, prop.Target: c.Rate, prop.FieldCount: 1, prop.FieldLength: int64(c.ValueBytes),
		prop.ReadProportion: ycsbReads[c.Workload], prop.UpdateProportion: 1 - ycsbReads[c.Workload], prop.RequestDistribution: "zipfian",
		prop.OutputStyle: "json", prop.MeasurementRawOutputFile: report,
	} {
		p.MustSet(name, fmt.Sprint(value))
	}
	return p
}

// runYCSB takes over the process's standard output.
func runYCSB(ctx context.Context, store bench.Store, c bench.Config, phase ycsbPhase) (result bench.Result, err error) {
	if os.Stdout, err = os.OpenFile(os.DevNull, os.O_WRONLY, 0); err != nil {
		return result, err
	}
	report, err := os.CreateTemp("", "rangekv-ycsb-")
	if err != nil {
		return result, err
	}
	defer report.Close()
	// With no name, the file goes however the process ends.
	if err := os.Remove(report.Name()); err != nil {
		return result, err
	}
	p := ycsbProperties(c, phase, fmt.Sprint("/proc/self/fd/", report.Fd()))
	workload, err := ycsb.GetWorkloadCreator("core").Create(p)
	if err != nil {
		return result, err
	}
	rows, ok := store.(binding.Store)
	if !ok {
		rows = binding.Rangekv{Rangekv: store.(bench.Rangekv)}
	}
	client := ycsbclient.NewClient(p, workload, ycsbclient.DbWrapper{DB: binding.New(p, rows)})
	if phase == ycsbLoad {
		measurement.InitMeasure(p)
		client.Run(ctx)
	} else {
		// Its own warm-up is in whole seconds, so that is a run of its own.
		if c.Warmup > 0 {
			runYCSBFor(ctx, client, p, c.Warmup)
		}
		result.Seconds = runYCSBFor(ctx, client, p, c.Duration).Seconds()
	}
	measurement.Output()
	if result.Stats, err = readYCSBReport(json.NewDecoder(report)); result.Seconds > 0 {
		result.PerSecond = float64(result.Operations) / result.Seconds
	}
	return result, errors.Join(err, ctx.Err())
}

// runYCSBFor returns how long it measured. It stops measuring before it cancels
// the operations in progress, which would count as errors.
func runYCSBFor(ctx context.Context, client *ycsbclient.Client, p *properties.Properties, d time.Duration) time.Duration {
	measurement.InitMeasure(p)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	began, measured := time.Now(), make(chan time.Duration, 1)
	go func() {
		_ = session.Pause(ctx, d) // the caller sees the end of ctx
		measurement.EnableWarmUp(true)
		measured <- time.Since(began)
		cancel()
	}()
	client.Run(ctx)
	return <-measured
}

func readYCSBReport(report *json.Decoder) (stats bench.Stats, err error) {
	var lines []struct {
		Operation string
		Count     int64 `json:",string"`
		P50       int64 `json:"50th(us),string"`
		P99       int64 `json:"99th(us),string"`
		P999      int64 `json:"99.9th(us),string"`
	}
	if err := report.Decode(&lines); err != nil {
		return stats, fmt.Errorf("reading go-ycsb's report: %w", err)
	}
	for _, line := range lines {
		if strings.HasSuffix(line.Operation, "_ERROR") {
			return stats, fmt.Errorf("go-ycsb counted %d of %s", line.Count, line.Operation)
		}
		if line.Operation == "TOTAL" {
			const unit = time.Microsecond
			stats = bench.Stats{
				Operations: line.Count,
				P50:        time.Duration(line.P50) * unit, P99: time.Duration(line.P99) * unit, P999: time.Duration(line.P999) * unit,
			}
		}
	}
	return stats, nil
}
