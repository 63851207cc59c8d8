//go:build acceptance

package integration

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/rangekv/rangekv/internal/bench"
)

const (
	// runs is how many are made of each measurement. Their median counts.
	runs = 3
	// unchanged is the share of an earlier rate that counts as the same speed,
	// since a machine drifts between two measurements.
	unchanged = 0.75
)

// workload returns one short run, in the setting that the targets are stated for.
func workload(name string) bench.Config {
	config := bench.DefaultConfig()
	config.Workload, config.Keys = name, scaled(config.Keys)
	config.Warmup, config.Duration = scaled(time.Second), scaled(3*time.Second)
	return config
}

// action is something to do with a key and a value that the generator has made.
type action func(ctx context.Context, key string, value []byte) error

// insteadOfPuts is a store for bench.Load and the workload "puts", and no other.
func insteadOfPuts(do action) bench.Store { return actionStore{do: do} }

type actionStore struct {
	bench.Store
	do action
}

func (s actionStore) Put(ctx context.Context, key string, value []byte) error {
	return s.do(ctx, key, value)
}

func (f *fixture) store() bench.Store { return bench.Rangekv{Client: f.client} }

// drive makes a run in which nothing may fail. Each has a new seed, or it would
// find in the cache just the keys that the last one read.
func (f *fixture) drive(store bench.Store, config bench.Config) (bench.Result, error) {
	config.Seed = rand.Uint64()
	result, err := bench.Run(f.ctx, store, config, nil)
	return result, cmp.Or(err, result.Err())
}

// gauge makes a run, and returns its operations a second.
type gauge func() float64

func (f *fixture) gauge(store bench.Store, config bench.Config) gauge {
	return func() float64 {
		result, err := f.drive(store, config)
		must(f.t, err)
		return result.PerSecond
	}
}

// medians returns the rate of each gauge. They take turns, so that drift falls on all alike.
func medians(gauges ...gauge) (rates []float64) {
	samples := make([][runs]float64, len(gauges))
	for run := range runs {
		for i, measure := range gauges {
			samples[i][run] = measure()
		}
	}
	for _, sample := range samples {
		slices.Sort(sample[:])
		rates = append(rates, sample[runs/2])
	}
	return rates
}

// background starts work, and returns a function that reports whether it is
// over. That ends the test if the work has failed.
func (f *fixture) background(work func() error) (over func() bool) {
	result := make(chan error, 1)
	go func() { result <- work() }()
	return func() bool {
		select {
		case err := <-result:
			must(f.t, err)
			result <- nil
			return true
		default:
			return false
		}
	}
}

// importData writes a data set through 'rangekv import', the fastest way in.
func (f *fixture) importData(config bench.Config) error {
	type record struct {
		Key   string `json:"key"`
		Value []byte `json:"value_base64"`
	}
	source, sink := io.Pipe()
	defer source.Close()
	go func() {
		var mu sync.Mutex
		buffer := bufio.NewWriterSize(sink, mebibyte)
		encoder := json.NewEncoder(buffer)
		err := bench.Load(f.ctx, insteadOfPuts(func(_ context.Context, key string, value []byte) error {
			mu.Lock()
			defer mu.Unlock()
			return encoder.Encode(record{key, value})
		}), config, nil)
		sink.CloseWithError(cmp.Or(err, buffer.Flush()))
	}()
	_, err := f.Run(f.ctx, source, "import", "-")
	return err
}
