package access

import (
	"testing"

	"github.com/rangekv/rangekv/kv"
)

func TestAWriteWhoseResultsAreGoneIsNotReportedAsUnapplied(t *testing.T) {
	gone := kv.Errorf(kv.HistoryGone, "revision 6 is gone")
	for idempotent, want := range map[bool]kv.Code{false: kv.UnknownOutcome, true: kv.HistoryGone} {
		if got := kv.CodeOf(resultsLost(7, gone, idempotent)); got != want {
			t.Errorf("with idempotent %v the code is %v, want %v", idempotent, got, want)
		}
	}
}
