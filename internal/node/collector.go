package node

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/rangekv/rangekv/internal/host"
	"github.com/rangekv/rangekv/kv"
)

// topRanges is how many ranges get a series for each measure. There is never one for each range.
const topRanges = 3

// collector reads, at each scrape, what the host and the store count for themselves.
type collector struct{ node *Node }

// Describe sends nothing, since what Collect gives depends on the node's role.
func (collector) Describe(chan<- *prometheus.Desc) {}

type scrape chan<- prometheus.Metric

// send takes labels as pairs of a name and a value.
func (s scrape) send(kind prometheus.ValueType, name, help string, value float64, labels ...string) {
	constant := prometheus.Labels{}
	for pair := range slices.Chunk(labels, 2) {
		constant[pair[0]] = pair[1]
	}
	s <- prometheus.MustNewConstMetric(prometheus.NewDesc("rangekv_"+name, help, nil, constant), kind, value)
}

func (s scrape) gauge(name, help string, value float64, labels ...string) {
	s.send(prometheus.GaugeValue, name, help, value, labels...)
}

func (s scrape) flag(name, help string, set bool) {
	value := 0.0
	if set {
		value = 1
	}
	s.gauge(name, help, value)
}

func (s scrape) total(name, help string, value uint64, labels ...string) {
	s.send(prometheus.CounterValue, name+"_total", help, float64(value), labels...)
}

func (s scrape) seconds(name, help string, count uint64, sum float64) {
	s <- prometheus.MustNewConstSummary(prometheus.NewDesc("rangekv_"+name+"_seconds", help, nil, nil), count, sum, nil)
}

func (c collector) Collect(out chan<- prometheus.Metric) {
	s := scrape(out)
	s.flag("ready", "Whether the node can serve and has caught up.", c.node.Ready() == nil)
	s.gauge("weight", "The node's share of the work, relative to the others'.", c.node.config.Weight)
	l := c.node.loop.Load()
	if l == nil {
		return
	}
	store := c.node.store.Stats()
	s.gauge("disk_bytes", "Disk space that the store takes.", float64(store.DiskBytes))
	s.gauge("compaction_debt_bytes", "Bytes that the store has yet to compact.", float64(store.CompactionDebtBytes))
	s.counters(&l.host.Counters)
	if gauges, err := inspect(l, (*host.Host).Gauges); err == nil {
		s.gauges(gauges)
	}
	if replicas, err := inspect(l, (*host.Host).Replicas); err == nil {
		s.ranges(slices.DeleteFunc(replicas, func(r kv.ReplicaStatus) bool { return !r.Leading }))
	}
}

func (s scrape) counters(c *host.Counters) {
	for op, name := range opNames {
		s.total("requests", "Requests that reached this node's replicas.", c.Requests[op].Load(), "op", name)
	}
	s.total("scatters", "Scans and queries across partitions whose first branch came here.", c.Scatters.Load())
	s.total("scatter_partitions", "The sum of their fan-outs.", c.Fanout.Load())
	s.total("redirects", "Requests sent on to another node or range.", c.Redirects.Load())
	s.total("epoch_misses", "Redirects of requests that named another epoch than the replica's.", c.EpochMisses.Load())
	s.total("overload_refusals", "Requests refused for want of memory.", c.Refusals.Load())
	s.total("splits", "Splits that this node has published.", c.Splits.Load())
	s.total("merges", "Merges that this node has published.", c.Merges.Load())
	s.total("moves", "Moves of replicas that this node has published.", c.Moves.Load())
	s.seconds("split_duration", "Time from the decision to split until the publish.", c.Splits.Load(), float64(c.SplitNanos.Load())/1e9)
	s.total("snapshots_installed", "Snapshots that this node has taken in.", c.Snapshots.Load())
	s.total("snapshot_sent_bytes", "Bytes of snapshots and catch-up logs that this node has sent.", c.SnapshotBytes.Load())
}

func (s scrape) gauges(g host.Gauges) {
	s.gauge("replicas", "Replicas on this node.", float64(g.Replicas))
	s.gauge("leaders", "Ranges that this node leads.", float64(g.Leaders))
	s.gauge("awake_replicas", "Replicas with something unfinished. The others cost nothing.", float64(g.Awake))
	s.gauge("peers_up", "Other nodes that this one supports and is supported by.", float64(g.PeersUp))
	s.gauge("keys", "Live keys in this node's replicas.", float64(g.Usage.Keys))
	s.gauge("live_bytes", "Bytes of live keys and values in this node's replicas.", float64(g.Usage.Bytes))
	s.gauge("queued_bytes", "Memory of requests that are waiting to be answered.", float64(g.QueuedBytes))
	s.gauge("disk_free_bytes", "Room left on the store's volume.", float64(g.Disk.Free))
	s.gauge("disk_capacity_bytes", "The size of that volume, or --max-disk.", float64(g.Disk.Capacity))
	s.flag("disk_filling", "Whether the room left is below the reserve, so that replicas move away.", g.Disk.Filling())
	s.flag("disk_full", "Whether it is below half the reserve, so that puts are refused.", g.Disk.Full())
	s.gauge("changes", "Splits, merges and moves under way in the ranges led here.", float64(g.Changes))
	s.gauge("oldest_change_seconds", "How long this node has led the oldest of them.", g.OldestChange.Seconds())
	s.gauge("copy_backlog_bytes", "Bytes of snapshots that this node has yet to send.", float64(g.CopyBacklog))
	s.gauge("copy_rate_limit_bytes", "Bytes a second that the throttle now allows copies.", g.CopyRate)
	s.total("elections", "Terms in which a replica on this node became leader.", g.Elections)
	if r := g.Rebalancer; r != nil {
		s.gauge("unmet_constraints", "Ranges that cannot be placed as the settings ask.", float64(r.Unmet))
		s.gauge("ranges_short_of_replicas", "Ranges with a dead replica, or too few.", float64(r.Short))
		s.seconds("replica_restore", "Time from a range lacking a replica until it has it again.", r.Restored, r.RestoreTime.Seconds())
	}
}

// ranges sums up each measure over the ranges that the node leads.
func (s scrape) ranges(led []kv.ReplicaStatus) {
	hot := 0
	for _, r := range led {
		if r.Spread {
			hot++
		}
	}
	s.gauge("hot_keys", "Keys led here that are so busy that each has a range of its own.", float64(hot))
	if len(led) == 0 {
		return
	}
	for name, of := range map[string]func(kv.ReplicaStatus) float64{
		"bytes":             func(r kv.ReplicaStatus) float64 { return float64(r.Bytes) },
		"reads_per_second":  func(r kv.ReplicaStatus) float64 { return r.Load.Reads },
		"writes_per_second": func(r kv.ReplicaStatus) float64 { return r.Load.Writes },
		"busy_ratio":        func(r kv.ReplicaStatus) float64 { return r.Strain.Busy },
		"queue_seconds":     func(r kv.ReplicaStatus) float64 { return r.Strain.Queued.Seconds() },
		"lag_entries":       func(r kv.ReplicaStatus) float64 { return float64(r.Strain.Lag) },
	} {
		slices.SortFunc(led, func(a, b kv.ReplicaStatus) int { return cmp.Or(cmp.Compare(of(b), of(a)), cmp.Compare(a.ID, b.ID)) })
		total, skew := 0.0, 1.0
		for _, r := range led {
			total += of(r)
		}
		if total > 0 {
			skew = of(led[0]) * float64(len(led)) / total
		}
		s.gauge("range_max", "The most that a range led here has of a measure.", of(led[0]), "measure", name)
		s.gauge("range_skew", "That maximum over the mean.", skew, "measure", name)
		for i, r := range led[:min(len(led), topRanges)] {
			rank := strconv.Itoa(i + 1)
			s.gauge("range_top", "The values of the ranges that have the most.", of(r), "measure", name, "rank", rank)
			s.gauge("range_top_id", "The IDs of those ranges.", float64(r.ID), "measure", name, "rank", rank)
		}
	}
}
