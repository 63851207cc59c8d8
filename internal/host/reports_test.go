package host

import (
	"testing"

	"github.com/rangekv/rangekv/kv"
)

func TestAReportWhoseAnswerIsLostMayHaveBeenHeard(t *testing.T) {
	var last lastReport
	active := kv.RangeReport{ID: 2, Term: 1, State: kv.Active}
	last.send(1)
	if last.confirm(1, active); last.heard != active {
		t.Fatalf("after an answer, %+v has been heard", last.heard)
	}
	// A split is reported and then abandoned, and the first answer is repeated.
	last.send(2)
	if last.confirm(1, active); last.heard == active {
		t.Error("the range would not say that it is active again")
	}
}
