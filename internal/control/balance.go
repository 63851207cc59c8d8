package control

import (
	"time"

	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rebalance"
)

const (
	// planEvery leaves time for the leaders of the last plan to report.
	planEvery = 3 * time.Second
	// calmAfter keeps a pause in the load from undoing its spread.
	calmAfter = 30 * time.Second
)

// balancer is what planning remembers from one pass to the next.
type balancer struct {
	plannedAt, busyAt time.Duration
}

// Plan returns the steps to take now. Self is the node that this runs on.
func (c *Control) Plan(now time.Duration, self kv.NodeID) []rebalance.Step {
	b, settings := &c.balancer, c.catalog.Settings
	if now-b.plannedAt < planEvery || settings.RebalancePaused {
		return nil
	}
	b.plannedAt = now
	view := rebalance.View{Oracle: self, BusyRate: float64(settings.RangeBusyRate)}
	for _, node := range c.catalog.Nodes {
		if c.health(node.ID) == kv.Live {
			view.Live = append(view.Live, node.ID)
		}
	}
	total := 0.0
	for entry := range c.directory.ranges.Values() {
		if entry.ID != kv.SystemRange {
			view.Ranges = append(view.Ranges,
				rebalance.Range{Descriptor: &entry.Descriptor, Leader: entry.Leader, Load: entry.load, Held: entry.held})
			total += entry.load
		}
	}
	if total >= view.BusyRate {
		b.busyAt = now
	}
	view.Calm = now-b.busyAt >= calmAfter
	return rebalance.Leaders(view)
}
