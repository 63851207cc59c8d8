package node

import (
	"math"
	"os"
	"runtime/debug"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/rangekv/rangekv/rangestore"
)

// MinMemory is the smallest budget of a node.
const MinMemory = 64 << 20

// DefaultMemory returns a quarter of what the container, or else the machine, has.
func DefaultMemory() int64 {
	total, _ := memlimit.ApplyFallback(memlimit.FromCgroup, memlimit.FromSystem)() // zero if unknown
	return max(int64(min(total, math.MaxInt64))/4, 4*MinMemory)
}

// The parts of a node's budget. The rest is for replicas, streams and garbage.
func cacheBytes(memory int64) int64 { return memory / 2 }
func queueBytes(memory int64) int   { return int(min(memory/8, 256<<20)) }

// ballast is never touched, so it takes address space and no memory.
var ballast []byte

// TuneRuntime sets the garbage collector for a process whose nodes have the
// given budget between them. GOMEMLIMIT, if set, stands.
func TuneRuntime(memory int64) {
	// A node's live heap is a few megabytes, which would be collected hundreds
	// of times a second. Counting this as live spaces the collections out.
	ballast = make([]byte, min(memory/16, 64<<20))
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(memory - rangestore.OffHeapBytes(cacheBytes(memory)) + int64(len(ballast)))
	}
}
