package main

import (
	"context"
	"time"

	"github.com/rangekv/rangekv/internal/bench"
)

// cell is one thing to measure on both systems: a row of the report.
type cell struct {
	name   string
	method method
	config bench.Config
	rounds int
	// delay is added to each direction of the links between nodes.
	delay time.Duration
	goals []goal
}

// method is a way to measure a system.
type method struct {
	// data names what fill writes. Fill is nil if a cluster is to start empty.
	data string
	fill func(context.Context, attempt) error
	run  func(context.Context, attempt) (turn, error)
	knob knob
	// timed methods run for the cell's duration, and give latencies.
	timed bool
	// paced methods keep to a rate of their own, so their best trial is that of the lowest median.
	paced bool
	// spoils is set if a cluster is good for only one turn.
	spoils bool
}

// knob is a setting of etcd's client, whose fastest value is found by trial.
type knob struct {
	unit, per string
	// choices is nil for those of --etcd-connections.
	choices []int
}

var connectionsKnob = knob{unit: "connection"}

// site is what cells must agree on to share a cluster.
type site struct {
	data                             string
	keys                             int
	keyBytes, valueBytes, largeBytes bench.Bytes
	delay                            time.Duration
}

func (c cell) site() site {
	s := site{data: c.method.data, keys: c.config.Keys, keyBytes: c.config.KeyBytes, valueBytes: c.config.ValueBytes, delay: c.delay}
	if c.config.HasLargeValues() {
		s.data, s.largeBytes = c.config.Workload, c.config.LargeBytes
	}
	return s
}
