package cli

import (
	"strings"
	"testing"

	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/kv"
)

var copying = kv.ReplicaStatus{
	ID: 7, Span: kv.DefaultKeyspace.Span("", ""),
	State:    kv.Moving,
	Progress: kv.Progress{Phase: "copying", Move: kv.Move{From: 1, To: 4}, Copied: 2 << 20},
}

func TestRangesShowProgressAndOnlyVoters(t *testing.T) {
	r := admin.Range{ReplicaStatus: copying}
	r.Replicas, r.Spread = []kv.Replica{{Node: 1}, {Node: 4, Role: kv.Learner}}, true
	const want = "\tMOVING\tnone\t1\t0\t0 B\t0\t0\tcopying, from node 1 to node 4, 2.0 MiB copied; hot: reads are spread over its replicas"
	if got := rangeRow(r.View()); !strings.HasSuffix(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestAChangeThatHasBegunIsNotSaidToHaveNoEffect(t *testing.T) {
	for code, want := range map[kv.Code]int{kv.Unavailable: exitUnknown, kv.Refused: exitFailed} {
		var stderr strings.Builder
		in := invocation{stderr: &stderr}
		err := in.awaitChange(t.Context(), func(progress admin.Progress) error {
			progress(copying)
			progress(copying)
			return kv.Errorf(code, "it ended")
		})
		if exitStatus(err) != want || strings.Contains(err.Error(), "'rangekv cancel 7'") != (want == exitUnknown) {
			t.Errorf("after %v: status %d, %v", code, exitStatus(err), err)
		}
		if got := stderr.String(); got != "range 7 is MOVING: copying, from node 1 to node 4, 2.0 MiB copied\n" {
			t.Errorf("the progress was %q", got)
		}
	}
}
