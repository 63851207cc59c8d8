package history

import (
	"testing"
	"time"

	"github.com/rangekv/rangekv/kv"
)

func TestCheckTellsLegalHistoriesFromIllegal(t *testing.T) {
	put := func(slot int, value string) Input { return Input{Op: kv.OpPut, Slot: slot, Value: value} }
	row := func(slot int, value string) Output {
		return Output{Rows: []kv.Row{{Key: Key(0, slot), Value: []byte(value)}}}
	}
	get, scan, incr := Input{Op: kv.OpGet}, Input{Op: kv.OpScan}, Input{Op: kv.OpIncr, Slot: counterSlot}
	type step struct {
		in  Input
		out Output
	}
	for name, c := range map[string]struct {
		steps []step
		legal bool
	}{
		"a read sees the last write":        {[]step{{put(0, "a"), Output{}}, {get, row(0, "a")}}, true},
		"a read is stale":                   {[]step{{put(0, "a"), Output{}}, {put(0, "b"), Output{}}, {get, row(0, "a")}}, false},
		"a write in doubt lands late":       {[]step{{put(0, "a"), Output{Code: kv.UnknownOutcome}}, {get, Output{Code: kv.NotFound}}, {get, row(0, "a")}}, true},
		"a write that failed is seen":       {[]step{{put(0, "a"), Output{Code: kv.Unavailable}}, {get, row(0, "a")}}, false},
		"a scan misses the earlier write":   {[]step{{put(0, "a"), Output{}}, {put(1, "b"), Output{}}, {scan, row(1, "b")}}, false},
		"an increment applies twice":        {[]step{{incr, Output{Number: 1}}, {incr, Output{Number: 3}}}, false},
		"a false condition lets a write by": {[]step{{put(0, "a"), Output{}}, {Input{Op: kv.OpDelete, Conditional: true}, Output{}}}, false},
	} {
		var h History
		for _, s := range c.steps {
			h.Begin(0, s.in)(s.out)
		}
		if err := h.Check(time.Minute); (err == nil) != c.legal {
			t.Errorf("%s: got %v, want legal=%v", name, err, c.legal)
		}
	}
}
