package sim

import "github.com/rangekv/rangekv/kv"

// watchdog checks, after every round of every node, what must hold at all times.
type watchdog struct {
	leaders map[rangeTerm]kv.NodeID
	// owners has every descriptor that any replica has had, by epoch.
	owners map[kv.Epoch]*kv.RangeMap[kv.Descriptor]
	seen   map[rangeEpoch]kv.Span
}

type rangeTerm struct {
	id   kv.RangeID
	term uint64
}

type rangeEpoch struct {
	id    kv.RangeID
	epoch kv.Epoch
}

func (w *watchdog) observe(c *Cluster, n *Node) {
	if w.leaders == nil {
		*w = watchdog{map[rangeTerm]kv.NodeID{}, map[kv.Epoch]*kv.RangeMap[kv.Descriptor]{}, map[rangeEpoch]kv.Span{}}
	}
	for _, r := range n.Replicas() {
		if term := (rangeTerm{r.ID, r.Term}); r.Leading {
			if other := w.leaders[term]; other != 0 && other != n.ID {
				c.Failf("nodes %d and %d both led range %d in term %d", other, n.ID, r.ID, r.Term)
			}
			w.leaders[term] = n.ID
		}
		if w.seen[rangeEpoch{r.ID, r.Epoch}] != r.Span {
			w.claim(c, r.Descriptor)
		}
	}
}

// claim checks that at any one epoch a key has one owner.
func (w *watchdog) claim(c *Cluster, desc kv.Descriptor) {
	if w.owners[desc.Epoch] == nil {
		w.owners[desc.Epoch] = new(kv.RangeMap[kv.Descriptor])
	}
	for _, other := range w.owners[desc.Epoch].Overlapping(desc.Span) {
		c.Failf("%v and %v claim the same keys", other, desc)
	}
	if span, ok := w.seen[rangeEpoch{desc.ID, desc.Epoch}]; ok {
		c.Failf("%v has also been %v", desc, span)
	}
	w.owners[desc.Epoch].Set(desc.Span, desc)
	w.seen[rangeEpoch{desc.ID, desc.Epoch}] = desc.Span
}
