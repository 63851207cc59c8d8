package node

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/rangekv/rangekv/internal/access"
	"github.com/rangekv/rangekv/internal/host"
	"github.com/rangekv/rangekv/internal/session"
	"github.com/rangekv/rangekv/kv"
)

// inboxBytes bounds what streams have read and the loop has yet to take, but
// for one message. Past it they stop reading, which pushes back through TCP.
// It also keeps the loop's rounds short, and so its heartbeats on time.
const inboxBytes = 4 << 20

// diskEvery is how often free space is looked at, and reclaimEvery how often garbage is.
const (
	diskEvery    = 500 * time.Millisecond
	reclaimEvery = 15 * time.Second
)

// loop is the goroutine that owns a host, and the workers that run its jobs.
// It is the host's Driver.
type loop struct {
	*peers
	host    *host.Host
	events  *queue[func()]
	inbox   *semaphore.Weighted
	lanes   [host.Lanes]*queue[host.Job]
	metrics *metrics
	halt    func(error)
	session *session.Session

	ctx     context.Context
	stop    context.CancelFunc
	workers sync.WaitGroup
}

// startLoop loads a host, whose config lacks only its Driver, and runs it.
func startLoop(config host.Config, n *Node) *loop {
	l := &loop{peers: n.peers, halt: n.report, session: n.session, events: newQueue[func()](), inbox: semaphore.NewWeighted(inboxBytes), metrics: n.metrics}
	l.ctx, l.stop = context.WithCancel(context.Background())
	cores := runtime.GOMAXPROCS(0)
	workers := [host.Lanes]int{host.LogLane: 1, host.ApplyLane: 1, host.CheckpointLane: 1, host.ReadLane: 2 * cores, host.BackgroundLane: max(cores, 4)}
	for lane, count := range workers {
		l.lanes[lane] = newQueue[host.Job]()
		for range count {
			l.workers.Go(func() { l.work(host.Lane(lane)) })
		}
	}
	config.Driver, config.Latencies = l, n.metrics.latencies
	l.host = host.Start(now(), config)
	l.workers.Go(l.run)
	l.workers.Go(func() { l.watchDisk(n.config.MaxDisk) })
	l.workers.Go(l.reclaimDisk)
	return l
}

func (l *loop) close() {
	l.stop()
	l.events.close()
	for _, lane := range l.lanes {
		lane.close()
	}
	l.workers.Wait()
}

func (l *loop) run() {
	var events []func()
	var tickAt time.Duration
	var rang atomic.Bool
	alarm := time.AfterFunc(0, func() {
		rang.Store(true)
		l.events.put(func() {})
	})
	defer alarm.Stop()
	for again := true; ; {
		var open bool
		if events, open = l.events.takeAll(events, !again); !open {
			return
		}
		began := now()
		l.host.Advance(began, time.Now().UnixNano())
		for _, event := range events {
			event()
		}
		due := rang.Swap(false)
		if due {
			l.host.Tick()
		}
		again = l.host.Flush()
		if next := l.host.NextTick(); due || next < tickAt {
			tickAt = next
			alarm.Reset(next - began)
		}
	}
}

func (l *loop) watchDisk(limit int64) {
	for l.ctx.Err() == nil {
		disk := l.host.Store.Disk(limit)
		l.events.put(func() { l.host.SetDisk(disk) })
		select {
		case <-l.ctx.Done():
		case <-time.After(diskEvery):
		}
	}
}

func (l *loop) reclaimDisk() {
	for {
		select {
		case <-l.ctx.Done():
			return
		case <-time.After(reclaimEvery):
		}
		if gauges, err := inspect(l, (*host.Host).Gauges); err == nil {
			l.host.Store.Reclaim(l.ctx, gauges.Usage, gauges.LogBytes)
		}
	}
}

func (l *loop) Halt(err error) { l.halt(err) }

func (l *loop) Route(request kv.Request, done func(kv.Reply)) {
	l.session.Go(request, func(reply kv.Reply) { l.events.put(func() { done(reply) }) })
}

func (l *loop) Perform(work func(access.Caller), done func()) {
	l.workers.Go(func() {
		work(l.session.In(l.ctx))
		l.events.put(done)
	})
}

func (l *loop) Run(lane host.Lane, job host.Job) { l.lanes[lane].put(job) }

func (l *loop) work(lane host.Lane) {
	for {
		job, open := l.lanes[lane].takeOne()
		if !open {
			return
		}
		started := time.Now()
		done := job()
		l.metrics.jobs[lane].Observe(time.Since(started).Seconds())
		if done != nil {
			l.events.put(done)
		}
	}
}

// deliver queues an event that holds some bytes read from a stream, and waits
// while too many are queued.
func (l *loop) deliver(bytes int, event func()) {
	weight := int64(min(bytes, inboxBytes))
	if l.inbox.Acquire(l.ctx, weight) != nil {
		return
	}
	l.events.put(func() {
		l.inbox.Release(weight)
		event()
	})
}

var errStopped = kv.Errorf(kv.Unavailable, "the node has stopped")

// inspect runs a function on the loop, and waits for its result.
func inspect[T any](l *loop, look func(*host.Host) T) (result T, err error) {
	answer := make(chan T, 1)
	l.events.put(func() { answer <- look(l.host) })
	select {
	case result = <-answer:
		return result, nil
	case <-l.ctx.Done():
		return result, errStopped
	}
}
