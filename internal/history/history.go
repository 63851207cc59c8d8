package history

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/rangekv/rangekv/kv"
)

// History is a record of concurrent operations. It is safe for concurrent use.
type History struct {
	mu sync.Mutex
	// clock counts events, since equal times would count as concurrent.
	clock      int64
	operations map[int][]porcupine.Operation
	counts     Counts
}

// Counts sum up a history.
type Counts struct {
	// Known operations were answered, Unknown ones are writes left in doubt,
	// and Failed ones had no effect.
	Known, Unknown, Failed int
	// Transactions are those of the known operations that were transactions, and succeeded.
	Transactions int
}

// Begin records that an operation is called now. End records its return.
func (h *History) Begin(caller int, in Input) (end func(Output)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.clock++
	op := porcupine.Operation{ClientId: caller, Input: in, Call: h.clock}
	return func(out Output) {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.clock++
		op.Output, op.Return = out, h.clock
		switch out.Code {
		case kv.Unavailable, kv.Overloaded, kv.HistoryGone, kv.DiskFull, kv.Conflict:
			// If a write that failed is ever seen, no operation explains it.
			h.counts.Failed++
			return
		case kv.UnknownOutcome:
			h.counts.Unknown++
			op.Return = math.MaxInt64
		default:
			if h.counts.Known++; in.Op == kv.OpTxn && out.Code == kv.OK {
				h.counts.Transactions++
			}
		}
		if h.operations == nil {
			h.operations = map[int][]porcupine.Operation{}
		}
		h.operations[in.Group] = append(h.operations[in.Group], op)
	}
}

// Counts returns the operations that have ended so far.
func (h *History) Counts() Counts {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.counts
}

// Check returns an error unless the history is shown to be linearizable. Every
// operation must have ended. A checker that runs out of time is no pass.
func (h *History) Check(timeout time.Duration) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, group := range slices.Sorted(maps.Keys(h.operations)) {
		operations := h.operations[group]
		switch result, info := porcupine.CheckOperationsVerbose(model, operations, timeout); result {
		case porcupine.Ok:
		case porcupine.Unknown:
			return fmt.Errorf("group %d: the checker ran out of time on %d operations", group, len(operations))
		default:
			return fmt.Errorf("group %d is not linearizable:\n%s", group, explain(operations, info))
		}
	}
	return nil
}

// explain lists the operations around the point that the checker could not pass.
func explain(operations []porcupine.Operation, info porcupine.LinearizationInfo) string {
	var reached int64
	for _, partial := range info.PartialLinearizationsOperations()[0] {
		for _, op := range partial {
			reached = max(reached, op.Call)
		}
	}
	slices.SortFunc(operations, func(a, b porcupine.Operation) int { return cmp.Compare(a.Call, b.Call) })
	at := slices.IndexFunc(operations, func(op porcupine.Operation) bool { return op.Call >= reached })
	var text strings.Builder
	for _, op := range operations[max(at-15, 0):min(at+10, len(operations))] {
		in, out := op.Input.(Input), op.Output.(Output)
		fmt.Fprintf(&text, "  [%d,%d] caller %d %v -> %v %d", op.Call, op.Return, op.ClientId, in, out.Code, out.Number)
		for _, row := range out.Rows {
			fmt.Fprintf(&text, " %s=%.10q@%d", row.Key, row.Value, row.Revision)
		}
		text.WriteByte('\n')
	}
	return text.String()
}
