package node

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/rangekv/rangekv/internal/host"
	"github.com/rangekv/rangekv/kv"
)

// timedFrames is how many of a stream's frames there are to each request that
// is timed. Timing them all would cost a tenth of a get.
const timedFrames = 2

var (
	opNames   = map[kv.Op]string{kv.OpGet: "get", kv.OpScan: "scan", kv.OpPut: "put", kv.OpDelete: "delete", kv.OpIncr: "incr"}
	laneNames = [host.Lanes]string{host.LogLane: "log", host.ApplyLane: "apply", host.CheckpointLane: "checkpoint", host.ReadLane: "read", host.BackgroundLane: "background"}
	// durationBuckets run from 25 microseconds to 13 seconds.
	durationBuckets = prometheus.ExponentialBuckets(kv.FirstBucket.Seconds(), 2, len(kv.Histogram{})-1)
)

// metrics is a node's Prometheus registry. docs/monitoring.md lists the names.
type metrics struct {
	registry  *prometheus.Registry
	requests  map[kv.Op]prometheus.Observer
	jobs      [host.Lanes]prometheus.Observer
	forwarded prometheus.Counter
}

func newMetrics(n *Node) *metrics {
	m := &metrics{registry: prometheus.NewRegistry(), requests: map[kv.Op]prometheus.Observer{}}
	m.registry.MustRegister(collector{n}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(m.registry)
	requests := with.NewHistogramVec(prometheus.HistogramOpts{
		Name: "rangekv_request_duration_seconds", Help: "Time from arrival to reply, of a sample of requests.", Buckets: durationBuckets,
	}, []string{"op"})
	for op, name := range opNames {
		m.requests[op] = requests.WithLabelValues(name)
	}
	jobs := with.NewHistogramVec(prometheus.HistogramOpts{
		Name: "rangekv_job_duration_seconds", Help: "Time of each job on the store. A log job includes its sync.", Buckets: durationBuckets,
	}, []string{"lane"})
	for lane, name := range laneNames {
		m.jobs[lane] = jobs.WithLabelValues(name)
	}
	m.forwarded = with.NewCounter(prometheus.CounterOpts{
		Name: "rangekv_forwarded_total", Help: "Requests carried for Go clients that could not reach a leader.",
	})
	return m
}

func (m *metrics) handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

// time records how long a call takes to be answered.
func (m *metrics) time(call *kv.Call, counters *host.Counters) {
	if observer := m.requests[call.Op]; observer != nil {
		arrived := time.Now()
		call.From = afterReply{Caller: call.From, then: func() {
			latency := time.Since(arrived)
			observer.Observe(latency.Seconds())
			counters.Timed(latency)
		}}
	}
}
