package sim

import (
	"time"

	"github.com/rangekv/rangekv/internal/access"
	"github.com/rangekv/rangekv/internal/history"
	"github.com/rangekv/rangekv/kv"
)

// checkTimeout is real time, and far more than any history here needs.
const checkTimeout = time.Minute

// Load shapes a workload.
type Load struct {
	// Keyspace is empty for the default one.
	Keyspace string
	// Callers share Clients between them, and work on Groups groups of keys.
	Clients, Callers, Groups int
	// Padding lengthens each value.
	Padding int
	// HotShare is the part of the operations that are gets of one key.
	HotShare float64
	// TxnShare is the part of the others that are transactions.
	TxnShare float64
	// CrashRisk is the chance that a commit's client crashes before each of its rounds.
	CrashRisk float64
	// Think is the longest that a caller waits between operations.
	Think time.Duration
}

// Workload is callers that do random operations until they are stopped.
type Workload struct {
	history.History
	Load
	// AcrossRanges counts the transactions that are known to have committed in several ranges.
	AcrossRanges int

	cluster *Cluster
	running int
	stopped bool
}

// StartWorkload starts a workload.
func (c *Cluster) StartWorkload(load Load) *Workload {
	w := &Workload{Load: load, cluster: c, running: load.Callers}
	clients := make([]*Client, load.Clients)
	for i := range clients {
		clients[i] = c.NewClient()
	}
	for id := range load.Callers {
		w.loop(clients[id%len(clients)], &history.Caller{ID: id, Groups: load.Groups, Padding: load.Padding, TxnShare: load.TxnShare, Rand: c.Rand})
	}
	return w
}

func (w *Workload) loop(client *Client, caller *history.Caller) {
	if w.stopped {
		w.running--
		return
	}
	in := caller.Next()
	if w.cluster.happens(w.HotShare) {
		in = history.Input{Op: kv.OpGet, Slot: 1}
	}
	w.do(client, caller.ID, in, func(out history.Output) {
		caller.Saw(out)
		w.cluster.After(w.cluster.Between(0, w.Think), func() { w.loop(client, caller) })
	})
}

func (w *Workload) do(client *Client, id int, in history.Input, done func(history.Output)) {
	risk := 0.0
	if in.Op == kv.OpTxn {
		risk = w.CrashRisk
	}
	client.spawn(risk, func(c *caller) {
		end := w.Begin(id, in)
		out := operate(access.Caller{Driver: c}, w.Keyspace, in)
		if c.crossings > 0 && out.Code == kv.OK {
			w.AcrossRanges++
		}
		end(out)
		done(out)
	})
}

// Stop lets each caller end its operation, and begin no other.
func (w *Workload) Stop() { w.stopped = true }

// Finish stops the callers, reads every key once more, and fails the test unless
// all that they saw is linearizable. The cluster must be able to serve.
func (w *Workload) Finish() {
	c := w.cluster
	c.t.Helper()
	w.Stop()
	c.RunUntil("the callers have stopped", func() bool { return w.running == 0 })
	client := c.NewClient()
	var scan func(group int, first bool)
	scan = func(group int, first bool) {
		w.running++
		w.do(client, w.Callers, history.Input{Op: kv.OpScan, Group: group}, func(out history.Output) {
			if w.running--; out.Code == kv.HistoryGone && first {
				scan(group, false) // for the reason that Client.Scan gives
			} else if out.Code != kv.OK {
				c.Failf("the last scan of group %d failed: %v\n%s", group, out.Code, c.Describe())
			}
		})
	}
	for group := range w.Groups {
		scan(group, true)
	}
	c.RunUntil("the last scans are done", func() bool { return w.running == 0 })
	c.must(w.Check(checkTimeout))
}
