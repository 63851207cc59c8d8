package oracle

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/rangekv/rangekv/kv"
)

func TestRevisionsRiseAndStayBelowTheStoredCeiling(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	now := kv.Revision(time.Hour)
	var stored, last kv.Revision
	o, issued := Resume(0), 0
	for step := range 5000 {
		now += kv.Revision(r.Int64N(int64(time.Second))) - kv.Revision(400*time.Millisecond)
		if ceiling, due := o.Renewal(now); due && r.IntN(5) > 0 {
			stored = ceiling
			o.Raise(ceiling)
		}
		if r.IntN(20) == 0 {
			o = Resume(stored)
		}
		count := 1 + r.Uint64N(uint64(reserve/4))
		first, ok := o.Issue(now, count)
		if !ok {
			continue
		}
		end := first + kv.Revision(count) - 1
		if first <= last || end > stored {
			t.Fatalf("step %d issued %d to %d, after %d and under a ceiling of %d", step, first, end, last, stored)
		}
		last = end
		issued++
	}
	if issued < 2500 {
		t.Errorf("only %d calls were answered", issued)
	}
}

func TestClusterTimeNeedsAQuorumAndIgnoresAFastMinority(t *testing.T) {
	var c Clock
	for i, step := range []struct {
		wall  int64
		want  kv.Revision
		known bool
	}{{9000, 9000, false}, {100, 100, true}, {110, 110, true}} {
		c.Observe(0, kv.NodeID(i+1), step.wall)
		if got, known := c.Time(0, 2); got != step.want || known != step.known {
			t.Errorf("with %d clocks: got %d and %v, want %+v", i+1, got, known, step)
		}
	}
	c.Observe(readingLife, 1, 9000)
	if _, known := c.Time(readingLife, 2); known {
		t.Error("clocks that have gone silent still count")
	}
}

func TestACallerSharesOneCallAndTakesOnlyItsAnswer(t *testing.T) {
	var got []kv.Revision
	take := func(first kv.Revision) { got = append(got, first) }
	c := NewCaller(1)
	c.Add(3, take)
	c.Add(2, take)
	call, _ := c.Due(0)
	if _, early := c.Due(resendAfter - 1); early || call.Count != 5 {
		t.Errorf("the call is %+v, and early=%v", call, early)
	}
	if again, _ := c.Due(resendAfter); again != call {
		t.Errorf("%+v was resent as %+v", call, again)
	}
	call.First = 100
	c.Accept(call)

	c.Add(1, take)
	next, _ := c.Due(resendAfter)
	c.Accept(call)
	next.First = 200
	c.Accept(next)
	if want := []kv.Revision{100, 103, 200}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
