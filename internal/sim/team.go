package sim

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rangekv/rangekv/internal/access"
	"github.com/rangekv/rangekv/kv"
)

// crashRisk is the chance that a member's client crashes before each request.
const crashRisk = 0.01

// team is clients that each do one thing after another in a keyspace, on keys between a Workload's groups.
type team struct {
	cluster  *Cluster
	keyspace string
	groups   int
	counts   map[string]int
	running  int
	stopped  bool
}

// start has some members act, with up to a pause between two acts.
func (t *team) start(members int, pause time.Duration, act func(access.Caller)) {
	for range members {
		client := t.cluster.NewClient()
		var loop func()
		loop = func() {
			if t.stopped {
				t.running--
				return
			}
			client.spawn(crashRisk, func(c *caller) {
				if act(access.Caller{Driver: c}); c.crashed {
					t.counts["client crashed"]++
				}
				client.after(t.cluster.Between(0, pause), loop)
			})
		}
		t.running++
		loop()
	}
}

// anyKey returns one of two keys with a mark in each group.
func (t *team) anyKey(mark string) string {
	return fmt.Sprintf("g%03d%s%d", t.cluster.Rand.IntN(t.groups), mark, t.cluster.Rand.IntN(2))
}

// anyPrefix returns what both keys with a mark in some group begin with.
func (t *team) anyPrefix(mark string) kv.Selection {
	return kv.Selection{Prefix: strings.TrimRight(t.anyKey(mark), "01")}
}

// succeeded counts an outcome, and fails the test on one that no fault excuses.
func (t *team) succeeded(what string, err error, expected ...kv.Code) bool {
	excused := append([]kv.Code{kv.Unavailable, kv.UnknownOutcome, kv.Overloaded, kv.DiskFull, kv.HistoryGone}, expected...)
	if err == nil {
		t.counts[what]++
	} else if !slices.Contains(excused, kv.CodeOf(err)) {
		t.cluster.Failf("%s: %v", what, err)
	}
	return err == nil
}

func (t *team) everything() access.Listing { return access.Listing{Keyspace: t.keyspace} }

// Stop lets each member end what it is doing, and begin nothing more.
func (t *team) Stop() { t.stopped = true }

func (t *team) awaitStopped() {
	t.cluster.t.Helper()
	t.cluster.RunUntil("the clients have stopped", func() bool { return t.running == 0 })
}
