package history

import (
	"testing"
	"time"

	"github.com/rangekv/rangekv/kv"
)

func TestCheckTellsSerializableTransactionsFromAnomalies(t *testing.T) {
	put := func(slot int, value string) Input { return Input{Op: kv.OpPut, Slot: slot, Value: value} }
	get := func(slot int) Input { return Input{Op: kv.OpGet, Slot: slot} }
	txn := func(steps ...Input) Input { return Input{Op: kv.OpTxn, Steps: steps} }
	interactive := func(steps ...Input) Input { return Input{Op: kv.OpTxn, Steps: steps, Interactive: true} }
	saw := func(values ...string) (out Output) {
		for slot, value := range values {
			if value != "" {
				out.Rows = append(out.Rows, kv.Row{Key: Key(0, slot), Value: []byte(value)})
			}
		}
		return out
	}
	both, readBoth, scan := txn(put(0, "a"), put(1, "b")), txn(get(0), get(1)), Input{Op: kv.OpScan}
	ifAbsent, inDoubt := Input{Op: kv.OpCheck, Conditional: true}, Output{Code: kv.UnknownOutcome}
	type call struct {
		in  Input
		out Output
	}
	// The calls of a phase overlap, and phases follow each other.
	type phases [][]call
	for name, c := range map[string]struct {
		phases phases
		legal  bool
	}{
		"a read sees all or none":         {phases{{{both, saw()}, {readBoth, saw()}, {readBoth, saw("a", "b")}}}, true},
		"a read sees half":                {phases{{{both, saw()}, {readBoth, saw("a")}}}, false},
		"a later read sees none":          {phases{{{both, saw()}}, {{readBoth, saw()}}}, false},
		"one in doubt lands late":         {phases{{{both, inDoubt}}, {{readBoth, saw()}}, {{readBoth, saw("a", "b")}}}, true},
		"one in doubt lands in part":      {phases{{{both, inDoubt}}, {{readBoth, saw("", "b")}}}, false},
		"one in conflict is seen":         {phases{{{both, Output{Code: kv.Conflict}}}, {{readBoth, saw("a", "b")}}}, false},
		"a false condition stops it":      {phases{{{both, saw()}}, {{txn(ifAbsent, put(1, "c")), Output{Code: kv.ConditionFailed}}}, {{readBoth, saw("a", "b")}}}, true},
		"a false condition lets it by":    {phases{{{both, saw()}}, {{txn(ifAbsent, put(1, "c")), saw()}}}, false},
		"each sees the one before":        {phases{{{interactive(get(1), put(0, "a")), saw()}, {interactive(get(0), put(1, "b")), saw("a")}}}, true},
		"write skew":                      {phases{{{interactive(get(1), put(0, "a")), saw()}, {interactive(get(0), put(1, "b")), saw()}}}, false},
		"a phantom":                       {phases{{{interactive(scan, put(0, "a")), saw()}, {interactive(scan, put(1, "b")), saw()}}}, false},
		"one in doubt lands on old reads": {phases{{{put(0, "a"), saw()}}, {{interactive(get(0), put(1, "b")), inDoubt}}, {{readBoth, saw("a", "b")}}}, false},
	} {
		var h History
		for _, phase := range c.phases {
			var ends []func(Output)
			for caller, call := range phase {
				ends = append(ends, h.Begin(caller, call.in))
			}
			for caller, end := range ends {
				end(phase[caller].out)
			}
		}
		if err := h.Check(time.Minute); (err == nil) != c.legal {
			t.Errorf("%s: got %v, want legal=%v", name, err, c.legal)
		}
	}
}
