package rebalance

import (
	"fmt"
	"iter"
	"math"
	"math/bits"
	"strconv"

	"github.com/rangekv/rangekv/kv"
)

// logFractionBits is the precision of negativeLog.
const logFractionBits = 24

// negativeLog returns -log2(h / 2^64) in fixed point. It uses only integers,
// since the last bit of a floating-point logarithm differs by machine.
func negativeLog(h uint64) uint64 {
	h = max(h, 1)
	zeros := bits.LeadingZeros64(h)
	mantissa, fraction := h<<zeros>>32, uint64(0)
	for range logFractionBits {
		square := mantissa * mantissa
		bit := square >> 63
		mantissa, fraction = square>>(31+bit), fraction<<1|bit
	}
	return uint64(zeros+1)<<logFractionBits - fraction
}

// rendezvous yields the indexes of the nodes, in a bucket's order of preference.
func rendezvous(id kv.KeyspaceID, bucket int, nodes []kv.Node) iter.Seq[int] {
	text := fmt.Appendf(nil, "keyspace %d bucket %d node ", id, bucket)
	costs := make([]float64, len(nodes))
	for i := range nodes {
		h := kv.Hash(string(strconv.AppendUint(text, uint64(nodes[i].ID), 10)))
		costs[i] = float64(negativeLog(h)) / nodes[i].Weight
	}
	// Few are wanted, so selecting them costs less than sorting all.
	return func(yield func(int) bool) {
		for range nodes {
			best := 0
			for i, cost := range costs {
				if cost < costs[best] {
					best = i
				}
			}
			if costs[best] = math.Inf(1); !yield(best) {
				return
			}
		}
	}
}
