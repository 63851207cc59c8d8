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
}

// Key returns the key of an operation other than a scan.
func (in Input) Key() string { return Key(in.Group, in.Slot) }

// Output is what came of an operation.
type Output struct {
	Code kv.Code
	// Rows are what a get or a scan returned, in order.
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
	Rand    *rand.Rand

	writes int
	seen   map[string]kv.Row
}

// Next returns a random operation.
func (c *Caller) Next() Input {
	in := Input{Group: c.Rand.IntN(c.Groups), Slot: c.Rand.IntN(GroupKeys)}
	switch roll := c.Rand.IntN(100); {
	case roll < 30:
		in.Op = kv.OpGet
	case roll < 50:
		in.Op, in.Reverse = kv.OpScan, roll%2 == 0
	case in.Slot == counterSlot:
		in.Op = kv.OpIncr
	case roll < 60:
		in.Op = kv.OpDelete
	default:
		c.writes++
		in.Op, in.Value = kv.OpPut, fmt.Sprintf("%d.%d%s", c.ID, c.writes, strings.Repeat("_", c.Padding))
	}
	if (in.Op == kv.OpPut || in.Op == kv.OpDelete) && c.Rand.IntN(3) == 0 {
		seen := c.seen[in.Key()]
		in.Conditional, in.Revision, in.Expected = true, seen.Revision, string(seen.Value)
	}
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
