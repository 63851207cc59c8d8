package trial

import "github.com/rangekv/rangekv/kv"

// Figures describe one layout. Its partitions are its ranges, buckets or arcs.
type Figures struct {
	Scheme     string `json:"scheme"`
	Separator  string `json:"separator,omitempty"`
	Partitions int    `json:"partitions"`
	// Largest has the most bytes, and Hottest the most work.
	Largest Peak `json:"largest"`
	Hottest Peak `json:"hottest"`
	// NodeSkew allows for weights. A key's work falls on its leader.
	PartitionSkew Skew   `json:"partition_skew"`
	NodeSkew      Skew   `json:"node_skew"`
	Fanout        Fanout `json:"fanout"`
}

// Peak is a partition, and its share of the bytes or of the work. It is zero if there is none of that.
type Peak struct {
	Partition string  `json:"partition"`
	Keys      int64   `json:"keys"`
	Bytes     int64   `json:"bytes"`
	Share     float64 `json:"share"`
}

// Skew is the most that one has, over the mean. It is 1 if all are even, and zero if all are empty.
type Skew struct {
	Bytes float64 `json:"bytes"`
	Load  float64 `json:"load"`
}

// Fanout is the most partitions that a request of each kind touches.
type Fanout struct {
	Point       int `json:"get_or_put"`
	PrefixScan  int `json:"prefix_scan"`
	WideScan    int `json:"scan_across_prefixes"`
	PrefixWatch int `json:"prefix_watch"`
	WideWatch   int `json:"watch_across_prefixes"`
}

func (l *layout) figures(nodes []kv.Node, prefixes []string) Figures {
	partitions, ofPrefix := len(l.partitions), 1
	for _, prefix := range prefixes {
		ofPrefix = max(ofPrefix, l.fanout(prefix))
	}
	bytes, work := func(a *amount) float64 { return a.bytes }, func(a *amount) float64 { return a.work }
	largest, hottest := l.peak(bytes), l.peak(work)
	return Figures{
		Scheme: l.keyspace.Scheme, Separator: l.keyspace.Separator, Partitions: partitions, Largest: largest, Hottest: hottest,
		PartitionSkew: Skew{Bytes: largest.Share * float64(partitions), Load: hottest.Share * float64(partitions)},
		NodeSkew:      Skew{Bytes: l.nodeSkew(nodes, bytes), Load: l.nodeSkew(nodes, work)},
		Fanout:        Fanout{Point: 1, PrefixScan: ofPrefix, WideScan: partitions, PrefixWatch: ofPrefix, WideWatch: partitions},
	}
}

func (l *layout) peak(measure func(*amount) float64) Peak {
	top, total := &l.partitions[0], 0.0
	for i := range l.partitions {
		p := &l.partitions[i]
		if total += measure(&p.amount); measure(&p.amount) > measure(&top.amount) {
			top = p
		}
	}
	if total == 0 {
		return Peak{}
	}
	return Peak{Partition: top.name, Keys: whole(top.keys), Bytes: whole(top.bytes), Share: measure(&top.amount) / total}
}

func (l *layout) nodeSkew(nodes []kv.Node, measure func(*amount) float64) float64 {
	var most, total, weight float64
	for _, n := range nodes {
		if weight += n.Weight; l.nodes[n.ID] != nil {
			most, total = max(most, measure(l.nodes[n.ID])/n.Weight), total+measure(l.nodes[n.ID])
		}
	}
	if total == 0 {
		return 0
	}
	return most * weight / total
}
