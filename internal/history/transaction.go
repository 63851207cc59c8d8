package history

import (
	"slices"

	"github.com/rangekv/rangekv/kv"
)

// nextTransaction returns a multi-get, a one-shot transaction or an interactive
// one. It often reads keys that it does not write, so that write skew would show.
func (c *Caller) nextTransaction() Input {
	in := Input{Op: kv.OpTxn, Group: c.Rand.IntN(c.Groups)}
	slots := func(least, most int) []int { return c.Rand.Perm(GroupKeys)[:least+c.Rand.IntN(most-least+1)] }
	add := func(op kv.Op, slots ...int) {
		for _, slot := range slots {
			in.Steps = append(in.Steps, Input{Op: op, Group: in.Group, Slot: slot})
		}
	}
	addWrites := func(least, most int) {
		for _, slot := range slots(least, most) {
			in.Steps = append(in.Steps, c.write(in.Group, slot))
		}
	}
	switch roll := c.Rand.IntN(10); {
	case roll < 2:
		add(kv.OpGet, slots(2, GroupKeys)...)
	case roll < 6:
		add(kv.OpGet, slots(0, 2)...)
		addWrites(2, 3)
		c.Rand.Shuffle(len(in.Steps), func(i, j int) { in.Steps[i], in.Steps[j] = in.Steps[j], in.Steps[i] })
		if roll < 4 {
			check := Input{Op: kv.OpCheck, Group: in.Group, Slot: c.Rand.IntN(counterSlot)}
			in.Steps = slices.Insert(in.Steps, 0, c.ifUnchanged(check))
		}
	case roll < 9:
		add(kv.OpGet, slots(1, 3)...)
		addWrites(1, 2)
		in.Interactive = true
	default:
		add(kv.OpScan, 0)
		addWrites(1, 2)
		in.Interactive = true
	}
	return in
}

// Writes reports whether the operation, or any step of it, may change a key.
func (in Input) Writes() bool {
	return in.Op.IsPlainWrite() || slices.ContainsFunc(in.Steps, Input.Writes)
}

// Found returns a transaction's Output.Rows, given a result for each of its steps but a condition.
func (in Input) Found(results []kv.Row) (rows []kv.Row) {
	steps := slices.DeleteFunc(slices.Clone(in.Steps), func(step Input) bool { return step.Op == kv.OpCheck })
	for i, row := range results {
		if steps[i].Op == kv.OpGet && row.Revision != 0 {
			rows = append(rows, row)
		}
	}
	return rows
}
