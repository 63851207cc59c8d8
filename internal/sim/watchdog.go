package sim

import (
	"slices"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/replica"
)

// watchdog checks, after every round of every node and at every answer, the
// invariants that must hold at all times. That no acknowledged write
// is lost is for the history to show.
type watchdog struct {
	// replicas is the fewest voters that a range may have, or zero for any.
	replicas int
	leaders  map[rangeTerm]kv.NodeID
	// seen has every descriptor that any replica has had, and owners has them by epoch.
	seen   map[rangeEpoch]kv.Descriptor
	owners map[kv.Epoch]*kv.RangeMap[kv.Descriptor]
	// newest has, for each key, the one with the highest epoch.
	newest kv.RangeMap[kv.Descriptor]
}

type rangeTerm struct {
	id   kv.RangeID
	term uint64
}

type rangeEpoch struct {
	id    kv.RangeID
	epoch kv.Epoch
}

func newWatchdog() watchdog {
	return watchdog{
		leaders: map[rangeTerm]kv.NodeID{}, seen: map[rangeEpoch]kv.Descriptor{}, owners: map[kv.Epoch]*kv.RangeMap[kv.Descriptor]{},
	}
}

// look is what the watchdog last saw of a replica.
type look struct {
	epoch kv.Epoch
	term  uint64
}

func (w *watchdog) observe(p *process) {
	c, claimed := p.cluster, false
	for r := range p.Host.All {
		desc := &r.State().Descriptor
		if current := (look{desc.Epoch, r.Term()}); p.looks[r] != current {
			p.looks[r] = current
			w.checkLeader(c, p.ID, r)
			claimed = r.HasData() && w.claim(c, *desc) || claimed
		}
	}
	if claimed {
		w.checkCover(c)
	}
}

func (w *watchdog) checkLeader(c *Cluster, node kv.NodeID, r *replica.Replica) {
	if term := (rangeTerm{r.ID(), r.Term()}); term.term != 0 {
		if other := w.leaders[term]; other != 0 && other != node {
			c.Failf("nodes %d and %d both led range %d in term %d", other, node, r.ID(), r.Term())
		}
		w.leaders[term] = node
	}
}

// claim checks that at any one epoch a key has one owner, which has its
// replicas. It reports whether the descriptor is new.
func (w *watchdog) claim(c *Cluster, desc kv.Descriptor) bool {
	if old, ok := w.seen[rangeEpoch{desc.ID, desc.Epoch}]; ok {
		if old.Span != desc.Span || !slices.Equal(old.Replicas, desc.Replicas) {
			c.Failf("%v on %v has also been %v on %v", desc, desc.Replicas, old, old.Replicas)
		}
		return false
	}
	if len(desc.Voters()) < w.replicas {
		c.Failf("%v has only the voters %v", desc, desc.Voters())
	}
	if w.owners[desc.Epoch] == nil {
		w.owners[desc.Epoch] = new(kv.RangeMap[kv.Descriptor])
	}
	for _, other := range w.owners[desc.Epoch].Overlapping(desc.Span) {
		c.Failf("%v and %v claim the same keys", other, desc)
	}
	w.owners[desc.Epoch].Set(desc.Span, desc)
	w.seen[rangeEpoch{desc.ID, desc.Epoch}] = desc
	for _, other := range w.newest.Overlapping(desc.Span) {
		if other.Epoch > desc.Epoch {
			return true
		}
	}
	w.newest.Set(desc.Span, desc)
	return true
}

// checkCover checks that whatever replaced a range replaced all of it, and so left no gap.
func (w *watchdog) checkCover(c *Cluster) {
	for span, desc := range w.newest.Overlapping(kv.Span{End: "\xff"}) {
		if span != desc.Span {
			c.Failf("%v has been replaced, but nothing owns %v", desc, span)
		}
	}
}

// checkedCaller checks that only an owner authorised for a request's epoch evaluates it.
type checkedCaller struct {
	kv.Caller
	node    *Node
	request *kv.Request
	// owner is the range that had the key when the request arrived, if any had.
	owner kv.RangeID
}

func (k checkedCaller) Reply(reply kv.Reply) {
	c, request := k.node.cluster, k.request
	if reply.Code == kv.OK && (request.Op.IsRead() || request.Op.IsWrite()) {
		desc, known := c.watchdog.seen[rangeEpoch{request.Range, request.Epoch}]
		if _, holds := desc.ReplicaOn(k.node.ID); !known || !holds || !request.RoutedBy(&desc) || k.owner != 0 && k.owner != desc.ID {
			c.Failf("node %d evaluated %q for range %d at epoch %d, which is %v", k.node.ID, request.Key, request.Range, request.Epoch, desc.Replicas)
		}
	}
	k.Caller.Reply(reply)
}
