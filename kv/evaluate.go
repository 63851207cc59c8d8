package kv

import (
	"slices"
	"strconv"
)

// Holds reports whether a condition is met by a key at a revision, which is zero if it is absent.
func (f Flags) Holds(wanted, current Revision) bool {
	return (f&IfRevision == 0 || wanted == current) && (f&IfPresent == 0 || current != 0)
}

// Increment returns a counter's new value or, with Overflow, its old one. A row with no revision is absent.
func Increment(counter Row, delta int64) (int64, Code) {
	var n int64
	if counter.Revision != 0 {
		const longest = len("-9223372036854775808")
		if len(counter.Value) > longest {
			return 0, NotCounter
		}
		var err error
		if n, err = strconv.ParseInt(string(counter.Value), 10, 64); err != nil {
			return 0, NotCounter
		}
	}
	if sum := n + delta; (sum > n) == (delta > 0) {
		return sum, OK
	}
	return n, Overflow
}

// A striped counter's own part, and each of its stripes, stay below these, so that their sum cannot overflow.
const (
	MaxStriped = 1 << 62
	maxStripe  = MaxStriped / MaxStripes
)

// IncrementAt is Increment, for the row of a stored key, which may be or have a stripe.
func IncrementAt(key string, counter Row, delta int64) (int64, Code) {
	n, code := Increment(counter, delta)
	if counter.Stripes > 0 && (n <= -MaxStriped || n >= MaxStriped) || KeyspaceOf(key).Class() == Striping && (n <= -maxStripe || n >= maxStripe) {
		n, _ = Increment(counter, 0)
		return n, Overflow
	}
	return n, code
}

// Evaluation gives steps their meaning. Ranges use it to commit, and callers to
// work out what the gets and increments saw.
type Evaluation struct {
	// Base returns a stored key's row from before the transaction. One with no revision is absent.
	Base func(key string) Row
	// Revision is that of the transaction's own writes.
	Revision Revision
	// ReadBytes counts the values that gets have returned.
	ReadBytes int64

	// Erased are the steps that delete spans. Effects come after them, at most one for a
	// key: an OpPut, an OpDelete, an OpIncr with the new Value, which keeps the
	// key's expiry, or one with no Op, which is void. A caller may give Effects its capacity.
	Erased  []Step
	Effects []Step
	effect  map[string]int
}

// Get returns a key's row as the steps so far have left it, and whether they wrote it.
func (e *Evaluation) Get(key string) (row Row, written bool) {
	if i, ok := e.effect[key]; ok && e.Effects[i].Op != 0 {
		if e.Effects[i].Op != OpDelete {
			row = Row{Value: e.Effects[i].Value, Revision: e.Revision, Stripes: e.Effects[i].Stripes}
		}
		return row, true
	}
	if slices.ContainsFunc(e.Erased, func(s Step) bool { return s.Region().Contains(key) }) {
		return Row{}, true
	}
	return e.Base(key), false
}

func (e *Evaluation) set(effect Step) {
	if i, ok := e.effect[effect.Key]; ok {
		e.Effects[i] = effect
		return
	}
	if e.effect == nil {
		e.effect = make(map[string]int, cap(e.Effects))
	}
	e.effect[effect.Key], e.Effects = len(e.Effects), append(e.Effects, effect)
}

// Take evaluates the next step. It returns the row that a get or a check found, or that a write leaves.
func (e *Evaluation) Take(s *Step) (Row, Code) {
	switch s.Op {
	case OpCheck:
		if row := e.Base(s.Key); !s.Flags.Holds(s.Revision, row.Revision) {
			return row, ConditionFailed
		}
	case OpGet:
		row, _ := e.Get(s.Key)
		if e.ReadBytes += int64(len(row.Value)); e.ReadBytes > MaxTxnBytes {
			return Row{}, TooLarge
		}
		return row, OK
	case OpPut, OpDelete:
		e.set(*s)
		return Row{Revision: e.Revision}, OK
	case OpIncr:
		return e.increment(s)
	case OpErase:
		e.Erased = append(e.Erased, *s)
		for i := range e.Effects {
			if s.Region().Contains(e.Effects[i].Key) {
				e.Effects[i].Op = 0
			}
		}
		return Row{Revision: e.Revision}, OK
	default:
	}
	return Row{}, OK
}

func (e *Evaluation) increment(s *Step) (Row, Code) {
	counter, written := e.Get(s.Key)
	n, code := IncrementAt(s.Key, counter, s.Delta)
	if code != OK {
		return counter, code
	}
	effect := Step{Op: OpIncr, Key: s.Key, Stripes: counter.Stripes}
	if written && counter.Revision == 0 {
		effect.Op = OpPut
	} else if written {
		effect = e.Effects[e.effect[s.Key]]
	}
	effect.Value = strconv.AppendInt(nil, n, 10)
	e.set(effect)
	return Row{Value: effect.Value, Revision: e.Revision}, OK
}
