//go:build cgo

package rangestore

// OffHeapBytes returns how much of a store's cache lies outside the Go heap,
// and so outside the runtime's memory limit.
func OffHeapBytes(cacheBytes int64) int64 { return engineBytes(cacheBytes) }
