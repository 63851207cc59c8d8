package history

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/rangekv/rangekv/kv"
)

// GroupKeys is the number of keys in a group. The last is a counter, which is
// only ever incremented. Every value put in the others is unique.
const GroupKeys = 4

const counterSlot = GroupKeys - 1

// Key returns a key of a group.
func Key(group, slot int) string { return fmt.Sprintf("%s%d", GroupPrefix(group), slot) }

// GroupPrefix returns what the keys of a group, and no others, begin with.
func GroupPrefix(group int) string { return fmt.Sprintf("g%03d/", group) }

// Input is an operation on a group.
type Input struct {
	Op          kv.Op
	Group, Slot int
	Value       string
	// Conditional makes a write depend on the key being at Revision, at which it
	// held Expected. Both are zero for a key that is absent.
	Conditional bool
	Revision    kv.Revision
	Expected    string
	Reverse     bool

	// Steps are those of an OpTxn, in order. At most one is an OpCheck, and it is the first.
	Steps []Input
	// Interactive makes a transaction read first, and then commit its writes unless what it read has changed.
	Interactive bool
}

func (in Input) String() string {
	if in.Op == kv.OpTxn {
		return fmt.Sprintf("txn interactive=%v %v", in.Interactive, in.Steps)
	}
	name := map[kv.Op]string{kv.OpGet: "get", kv.OpScan: "scan", kv.OpPut: "put", kv.OpDelete: "delete", kv.OpIncr: "incr", kv.OpCheck: "check"}[in.Op]
	text := fmt.Sprintf("%s(%d %.10q)", name, in.Slot, in.Value)
	if in.Conditional {
		text += fmt.Sprintf(" if %.10q", in.Expected)
	}
	return text
}

// Key returns the key of an operation other than a scan.
func (in Input) Key() string { return Key(in.Group, in.Slot) }

// Output is what came of an operation.
type Output struct {
	Code kv.Code
	// Rows are what a get or a scan returned, in order, or all those of a transaction.
	// An interactive one has them even if it is in doubt.
	Rows []kv.Row
	// Number is a counter's new value.
	Number int64
}

// Caller makes one caller's operations, from what that caller has read.
type Caller struct {
	ID     int
	Groups int
	// Padding lengthens each value.
	Padding int
	// TxnShare is the part of the operations that are transactions.
	TxnShare float64
	Rand     *rand.Rand

	writes int
	seen   map[string]kv.Row
}

// Next returns a random operation.
func (c *Caller) Next() Input {
	if c.Rand.Float64() < c.TxnShare {
		return c.nextTransaction()
	}
	group, slot := c.Rand.IntN(c.Groups), c.Rand.IntN(GroupKeys)
	switch roll := c.Rand.IntN(100); {
	case roll < 30:
		return Input{Op: kv.OpGet, Group: group, Slot: slot}
	case roll < 50:
		return Input{Op: kv.OpScan, Group: group, Reverse: roll%2 == 0}
	case slot != counterSlot && c.Rand.IntN(3) == 0:
		return c.ifUnchanged(c.write(group, slot))
	default:
		return c.write(group, slot)
	}
}

func (c *Caller) write(group, slot int) Input {
	in := Input{Group: group, Slot: slot}
	switch {
	case slot == counterSlot:
		in.Op = kv.OpIncr
	case c.Rand.IntN(5) == 0:
		in.Op = kv.OpDelete
	default:
		c.writes++
		in.Op, in.Value = kv.OpPut, fmt.Sprintf("%d.%d%s", c.ID, c.writes, strings.Repeat("_", c.Padding))
	}
	return in
}

// ifUnchanged makes an operation depend on its key being as the caller last saw it.
func (c *Caller) ifUnchanged(in Input) Input {
	seen := c.seen[in.Key()]
	in.Conditional, in.Revision, in.Expected = true, seen.Revision, string(seen.Value)
	return in
}

// Saw notes what a read returned, for later writes to be conditional on.
func (c *Caller) Saw(out Output) {
	if c.seen == nil {
		c.seen = map[string]kv.Row{}
	}
	for _, row := range out.Rows {
		c.seen[row.Key] = row
	}
}
