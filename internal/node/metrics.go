package node

import (
	"net/http"
	"sync/atomic"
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
const timedFrames = 8

var (
	opNames   = map[kv.Op]string{kv.OpGet: "get", kv.OpScan: "scan", kv.OpPut: "put", kv.OpDelete: "delete", kv.OpIncr: "incr"}
	laneNames = [host.Lanes]string{host.LogLane: "log", host.ApplyLane: "apply", host.ReadLane: "read", host.BackgroundLane: "background"}
	// durationBuckets run from 25 microseconds to 13 seconds.
	durationBuckets = prometheus.ExponentialBuckets(25e-6, 2, 20)
)

// metrics is a node's Prometheus registry. docs/operating.md lists the names.
type metrics struct {
	node      *Node
	registry  *prometheus.Registry
	requests  map[kv.Op]prometheus.Observer
	jobs      [host.Lanes]prometheus.Observer
	forwarded prometheus.Counter
}

func newMetrics(n *Node) *metrics {
	m := &metrics{node: n, registry: prometheus.NewRegistry(), requests: map[kv.Op]prometheus.Observer{}}
	m.registry.MustRegister(m, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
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
func (m *metrics) time(call *kv.Call) {
	if observer := m.requests[call.Op]; observer != nil {
		arrived := time.Now()
		call.From = afterReply{Caller: call.From, then: func() { observer.Observe(time.Since(arrived).Seconds()) }}
	}
}

// Describe sends nothing, since what Collect gives depends on whether the node has joined.
func (m *metrics) Describe(chan<- *prometheus.Desc) {}

// Collect reads what the host and the store count for themselves.
func (m *metrics) Collect(out chan<- prometheus.Metric) {
	gauge := func(name, help string, value float64) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc("rangekv_"+name, help, nil, nil), prometheus.GaugeValue, value)
	}
	total := func(name, help string, value uint64) {
		desc := prometheus.NewDesc("rangekv_"+name+"_total", help, nil, nil)
		out <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, float64(value))
	}
	ready := 0.0
	if m.node.Ready() == nil {
		ready = 1
	}
	gauge("ready", "Whether the node can serve and has caught up.", ready)
	l := m.node.loop.Load()
	if l == nil {
		return
	}
	g, err := inspect(l, (*host.Host).Gauges)
	if err != nil {
		return
	}
	store, c := m.node.store.Stats(), &l.host.Counters
	gauge("replicas", "Replicas on this node.", float64(g.Replicas))
	gauge("leaders", "Ranges that this node leads.", float64(g.Leaders))
	gauge("awake_replicas", "Replicas with something unfinished. The others cost nothing.", float64(g.Awake))
	gauge("peers_up", "Other nodes that this one supports and is supported by.", float64(g.PeersUp))
	gauge("keys", "Live keys in this node's replicas.", float64(g.Usage.Keys))
	gauge("live_bytes", "Bytes of live keys and values in this node's replicas.", float64(g.Usage.Bytes))
	gauge("queued_bytes", "Memory of requests that are waiting to be answered.", float64(g.QueuedBytes))
	gauge("disk_bytes", "Disk space that the store takes.", float64(store.DiskBytes))
	gauge("compaction_debt_bytes", "Bytes that the store has yet to compact.", float64(store.CompactionDebtBytes))
	total("elections", "Terms in which a replica on this node became leader.", g.Elections)
	for _, counter := range []struct {
		name, help string
		value      *atomic.Uint64
	}{
		{"redirects", "Requests sent on to another node or range.", &c.Redirects},
		{"epoch_misses", "Redirects of requests that named another epoch than the replica's.", &c.EpochMisses},
		{"overload_refusals", "Requests refused for want of memory.", &c.Refusals},
		{"splits", "Splits that this node has published.", &c.Splits},
		{"snapshots_installed", "Snapshots that replaced a replica on this node.", &c.Snapshots},
		{"snapshot_sent_bytes", "Bytes of snapshots that this node has sent.", &c.SnapshotBytes},
	} {
		total(counter.name, counter.help, counter.value.Load())
	}
	requests := prometheus.NewDesc("rangekv_requests_total", "Requests that reached this node's replicas.", []string{"op"}, nil)
	for op, name := range opNames {
		out <- prometheus.MustNewConstMetric(requests, prometheus.CounterValue, float64(c.Requests[op].Load()), name)
	}
}
