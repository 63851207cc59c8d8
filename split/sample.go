package split

import (
	"math"
	"slices"

	"github.com/rangekv/rangekv/kv"
)

// The work of a request, in small gets. A write is replicated and synced.
const (
	GetWork   = 1
	ScanWork  = 3
	WriteWork = 4
	// bytesPerWork is what it costs to carry values besides.
	bytesPerWork = 2 << 10
)

// Work returns the work of a request of one kind that carries some bytes.
func Work(kind, bytes int) uint64 { return uint64(kind + bytes/bytesPerWork) }

const (
	// enoughSamples are needed to say how work divides.
	enoughSamples = 64
	// smallestShare of the work must fall on each side of a boundary.
	smallestShare = 0.1
	// risingLag is how many samples apart the keys are compared. Concurrent
	// callers' keys rise only roughly.
	risingLag = 4
)

// MinStride is the least work for each request that is sampled.
const MinStride = 8

// Touch is a sampled request.
type Touch struct {
	Key   string
	Write bool
}

// Sample is requests drawn in proportion to their work, oldest first.
type Sample []Touch

// Rising reports whether nearly every write is to a higher key than those before it.
func (s Sample) Rising() bool {
	writes := slices.DeleteFunc(slices.Clone(s), func(t Touch) bool { return !t.Write })
	lag := max(len(writes)/8, risingLag)
	if len(writes) < 2*lag {
		return false
	}
	rose := 0
	for i, t := range writes[lag:] {
		if t.Key > writes[i].Key {
			rose++
		}
	}
	return rose*10 >= (len(writes)-lag)*9
}

// Keys returns the sampled keys, in order.
func (s Sample) Keys() []string {
	keys := make([]string, len(s))
	for i, t := range s {
		keys[i] = t.Key
	}
	slices.Sort(keys)
	return keys
}

// Boundary returns the sampled key from which on there is nearest to the given
// share of the work. It returns "" if no boundary would divide the work: there
// is too little to tell, one key has nearly all, or it is writes of rising keys,
// which will all be past any boundary in a moment.
func (s Sample) Boundary(share float64) string {
	writes := 0
	for _, t := range s {
		if t.Write {
			writes++
		}
	}
	if len(s) < enoughSamples || writes*2 > len(s) && s.Rising() {
		return ""
	}
	keys, best, miss := s.Keys(), "", math.Inf(1)
	for i := 1; i < len(keys); i++ {
		right := float64(len(keys)-i) / float64(len(keys))
		if keys[i] != keys[i-1] && min(right, 1-right) >= smallestShare && math.Abs(right-share) < miss {
			best, miss = keys[i], math.Abs(right-share)
		}
	}
	return best
}

// Shape sums the sample up.
func (s Sample) Shape() kv.Shape {
	if len(s) < enoughSamples {
		return kv.Shape{}
	}
	shape := kv.Shape{Divisible: s.Boundary(0.5) != ""}
	keys := s.Keys()
	for first, i := 0, 1; i <= len(keys); i++ {
		if i < len(keys) && keys[i] == keys[first] {
			continue
		}
		if share := float64(i-first) / float64(len(keys)); share > shape.HotShare {
			shape.HotKey, shape.HotShare = kv.Key(keys[first]), share
		}
		first = i
	}
	return shape
}
