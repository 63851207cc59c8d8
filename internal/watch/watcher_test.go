package watch

import (
	"testing"

	"github.com/rangekv/rangekv/kv"
)

func TestAWatchThatHasToldNothingOfTheNextRevisionOutlastsAnOutage(t *testing.T) {
	w := New([]kv.Region{{Span: kv.DefaultKeyspace.Span("a", "b")}}, 7, func(string) string { return "" })
	for _, reply := range []kv.Reply{{Revision: 8}, kv.Failure(kv.Errorf(kv.Unavailable, "no leader"))} {
		w.Next()
		w.Accept([]kv.Reply{reply})
	}
	if kv.CodeOf(w.Err) != kv.Unavailable || !w.Retry() {
		t.Errorf("after %v, it cannot try again", w.Err)
	}
}
