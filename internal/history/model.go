package history

import (
	"slices"
	"strconv"

	"github.com/anishathalye/porcupine"

	"github.com/rangekv/rangekv/kv"
)

// group is the model's state: each key's value, or "" if it is absent.
type group [GroupKeys]string

// A transaction is one step of the model, so a history that is linearizable is
// strictly serializable. An operation in doubt that had no effect takes its step last.
var model = porcupine.Model{
	Init: func() any { return group{} },
	Step: func(state, input, output any) (bool, any) {
		g, in, got := state.(group), input.(Input), output.(Output)
		want := g.apply(in)
		sameRows := slices.EqualFunc(got.Rows, want.Rows, func(a, b kv.Row) bool { return a.Key == b.Key && string(a.Value) == string(b.Value) })
		if got.Code == kv.UnknownOutcome && in.Interactive && !sameRows {
			return true, state // it may commit only while what it read still holds
		}
		return got.Code == kv.UnknownOutcome || got.Code == want.Code && got.Number == want.Number && sameRows, g
	},
}

func (g *group) apply(in Input) (out Output) {
	switch {
	case in.Op == kv.OpTxn:
		return g.transact(in.Steps)
	case in.Op == kv.OpScan || in.Op == kv.OpGet:
		for slot, value := range g {
			if value != "" && (in.Op == kv.OpScan || slot == in.Slot) {
				out.Rows = append(out.Rows, kv.Row{Key: Key(in.Group, slot), Value: []byte(value)})
			}
		}
		if in.Reverse {
			slices.Reverse(out.Rows)
		}
		if in.Op == kv.OpGet && out.Rows == nil {
			out.Code = kv.NotFound
		}
	case in.Conditional && g[in.Slot] != in.Expected:
		out.Code = kv.ConditionFailed
	case in.Op == kv.OpCheck:
	case in.Op == kv.OpIncr:
		n, _ := strconv.ParseInt(g[in.Slot], 10, 64) // an absent counter is 0
		out.Number, g[in.Slot] = n+1, strconv.FormatInt(n+1, 10)
	default:
		g[in.Slot] = in.Value
	}
	return out
}

// transact relies on conditions coming first, so that one which fails has nothing to undo.
func (g *group) transact(steps []Input) (out Output) {
	for _, step := range steps {
		result := g.apply(step)
		if result.Code == kv.ConditionFailed {
			return result
		}
		out.Rows = append(out.Rows, result.Rows...)
	}
	return out
}
