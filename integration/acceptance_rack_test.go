//go:build acceptance

package integration

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/kv"
)

func TestAcceptanceARackIsLostAndComesBack(t *testing.T) {
	const deadAfter = 5 * time.Second
	f := startNodes(t, 6)
	for i, node := range f.Nodes {
		f.reflag(node, "--locality", fmt.Sprint("rack=", i/2))
	}
	f.found()
	f.configure(fmt.Sprint("node.dead_after=", deadAfter), "range.max_bytes=4MiB")
	l := f.fill(scaled(20_000), 1<<10)
	f.split(l.boundaries(12)...)
	f.awaitStill()
	// The rack of the system range's leader is the worst to lose.
	rack := f.Nodes[slices.Index(f.Nodes, f.oracle())/2*2:][:2]
	lost := []kv.NodeID{f.idOf(rack[0]), f.idOf(rack[1])}
	ranges := f.survey().Ranges[1:]

	l.during(5*lightRate, func() {
		killed := time.Now()
		rack[0].Kill()
		rack[1].Kill()
		for _, r := range ranges {
			key := kv.UserKey(r.Span.Start) + "!"
			f.put(key, "served")
			f.wantValue(f.client, key, "served")
		}
		within(t, fmt.Sprintf("until each of %d ranges had served a write and a read", len(ranges)), time.Since(killed), deadAfter)

		var survey admin.Survey
		f.await("the replicas to be restored, and the broken rule reported for every range", func() bool {
			survey = f.survey()
			return whole(survey) && survey.UnmetCount == len(survey.Ranges) && !slices.ContainsFunc(survey.Ranges, func(r admin.Range) bool {
				return slices.ContainsFunc(lost, r.VotesOn)
			})
		})
		t.Logf("every replica was back elsewhere %.1f s after the loss, %v of them node.dead_after", time.Since(killed).Seconds(), deadAfter)
		for _, r := range survey.Ranges {
			i := slices.IndexFunc(survey.Unmet, func(u kv.Unmet) bool { return u.Range == r.ID })
			if i < 0 || !strings.Contains(survey.Unmet[i].Reason, "rack") {
				t.Fatalf("range %d is not reported as at the mercy of a rack: %+v", r.ID, survey.Unmet)
			}
		}
		t.Logf("%d ranges are reported, such as %+v", survey.UnmetCount, survey.Unmet[len(survey.Unmet)-1])

		returned := time.Now()
		f.restart(rack...)
		f.awaitWhole()
		t.Logf("the rule was met again %.1f s after the rack's return", time.Since(returned).Seconds())
		f.awaitStill()
	})
	f.awaitNoObsolete()
	l.audit()
}

func (f *fixture) awaitNoObsolete() {
	f.t.Helper()
	f.await("the nodes to drop their obsolete replicas", func() bool {
		listed := 0
		for _, r := range f.survey().Ranges {
			listed += len(r.Replicas)
		}
		return f.metric("rangekv_replicas", f.Nodes...) == float64(listed)
	})
}
