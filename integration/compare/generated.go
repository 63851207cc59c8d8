package main

import (
	"context"
	"errors"
	"time"

	"github.com/rangekv/rangekv/internal/bench"
)

// A load is abandoned once it has gone this long without storing a key.
const loadStallTimeout = time.Minute

// generated is the method that runs the generator of 'rangekv bench' in this process.
func generated(p protocol) method {
	m := method{data: "bench", fill: fillDataSet, knob: connectionsKnob, timed: true}
	if p == httpProtocol {
		m.knob = knob{unit: "connection", per: " a caller", choices: []int{1}}
	}
	m.run = func(ctx context.Context, a attempt) (turn, error) {
		store, disconnect, err := a.endpoint.open(ctx, p, a.setting, a.config.Callers)
		if err != nil {
			return turn{}, err
		}
		defer disconnect()
		return a.observe(ctx, func(ctx context.Context) (bench.Result, error) { return runFlawless(ctx, store, a.config) })
	}
	return m
}

// runFlawless is bench.Run, with a failed operation as an error.
func runFlawless(ctx context.Context, store bench.Store, config bench.Config) (bench.Result, error) {
	result, err := bench.Run(ctx, store, config, nil)
	return result, errors.Join(err, result.Err())
}

func fillDataSet(ctx context.Context, a attempt) error {
	store, disconnect, err := a.endpoint.openClient(ctx, 1)
	if err != nil {
		return err
	}
	defer disconnect()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stalled := time.AfterFunc(loadStallTimeout, cancel)
	defer stalled.Stop()
	return bench.Load(ctx, store, a.config, func(p bench.Progress) {
		if p.PerSecond > 0 {
			stalled.Reset(loadStallTimeout)
		}
	})
}
