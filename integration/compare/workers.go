package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/rangekv/rangekv/internal/bench"
)

const workerRole = "serve-as-worker"

// job is the load for one worker process to make.
//
// A worker reads its job from standard input, connects, and prints true. It
// starts when it reads true, and prints its bench.Result. It exits when its input
// ends, so it outlasts the watch on its processor time, and never its parent.
type job struct {
	Endpoint    endpoint
	Connections int
	Config      bench.Config
	// Config leaves these two out of its JSON.
	Warmup, Duration time.Duration
	// YCSB is empty for the generator of 'rangekv bench'.
	YCSB ycsbPhase
}

func (a attempt) job(phase ycsbPhase) job {
	return job{
		Endpoint: a.endpoint, Connections: max(a.setting, 1), Config: a.config,
		Warmup: a.config.Warmup, Duration: a.config.Duration, YCSB: phase,
	}
}

// inProcesses is the method that divides the callers among client processes.
func inProcesses(processes int) method {
	m := generated(clientProtocol)
	m.knob.per = " a process"
	m.run = func(ctx context.Context, a attempt) (turn, error) {
		jobs := make([]job, min(processes, a.config.Callers))
		for i := range jobs {
			jobs[i] = a.job("")
			c := &jobs[i].Config
			c.Callers, c.Seed = (c.Callers+i)/len(jobs), c.Seed+uint64(i)
			c.Rate = (c.Rate + len(jobs) - 1) / len(jobs)
		}
		return a.observeJobs(ctx, jobs...)
	}
	return m
}

func (a attempt) observeJobs(ctx context.Context, jobs ...job) (turn, error) {
	c, err := hire(ctx, jobs...)
	if err != nil {
		return turn{}, err
	}
	defer c.dismiss()
	var pids []int
	for _, w := range c {
		pids = append(pids, w.cmd.Process.Pid)
	}
	return a.observe(ctx, func(context.Context) (bench.Result, error) { return c.work() }, pids...)
}

type worker struct {
	cmd     *exec.Cmd
	input   io.WriteCloser
	replies *json.Decoder
}

// crew is a set of workers that run together.
type crew []worker

// hire returns once every worker has connected.
func hire(ctx context.Context, jobs ...job) (c crew, err error) {
	defer func() {
		if err != nil {
			c.dismiss()
		}
	}()
	self, err := os.Executable()
	if err != nil {
		return c, err
	}
	for _, j := range jobs {
		cmd := exec.CommandContext(ctx, self, workerRole)
		cmd.Stderr = os.Stderr
		input, inputErr := cmd.StdinPipe()
		output, outputErr := cmd.StdoutPipe()
		if err := errors.Join(inputErr, outputErr); err != nil {
			return c, err
		}
		if err := cmd.Start(); err != nil {
			return c, err
		}
		c = append(c, worker{cmd, input, json.NewDecoder(output)})
		if err := json.NewEncoder(input).Encode(j); err != nil {
			return c, err
		}
	}
	for _, w := range c {
		if err := w.replies.Decode(new(bool)); err != nil {
			return c, fmt.Errorf("a client process did not connect: %w", err)
		}
	}
	return c, nil
}

// work returns the sum of the workers' rates, and the worst of their latencies.
func (c crew) work() (total bench.Result, err error) {
	for _, w := range c {
		if err := json.NewEncoder(w.input).Encode(true); err != nil {
			return total, err
		}
	}
	for _, w := range c {
		var r bench.Result
		if err := w.replies.Decode(&r); err != nil {
			return total, fmt.Errorf("a client process gave no result: %w", err)
		}
		total.Operations += r.Operations
		total.PerSecond += r.PerSecond
		total.Missed += r.Missed
		total.P50, total.P99, total.P999 = max(total.P50, r.P50), max(total.P99, r.P99), max(total.P999, r.P999)
	}
	return total, nil
}

func (c crew) dismiss() {
	for _, w := range c {
		_ = w.input.Close()
		_ = w.cmd.Wait() // a worker that failed has said why, and given no result
	}
}

func serveAsWorker([]string) error {
	orders, replies := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	var j job
	if err := orders.Decode(&j); err != nil {
		return err
	}
	j.Config.Warmup, j.Config.Duration = j.Warmup, j.Duration
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	store, disconnect, err := j.Endpoint.openClient(ctx, j.Connections)
	if err != nil {
		return err
	}
	defer disconnect()
	if err := errors.Join(replies.Encode(true), orders.Decode(new(bool))); err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // any end of the input is the signal
		cancel()
	}()
	var result bench.Result
	if j.YCSB == "" {
		result, err = runFlawless(ctx, store, j.Config)
	} else {
		result, err = runYCSB(ctx, store, j.Config, j.YCSB)
	}
	if err != nil {
		return err
	}
	err = replies.Encode(result)
	<-ctx.Done()
	return err
}
