//go:build !cgo

package rangestore

// OffHeapBytes returns how much of a store's cache lies outside the Go heap,
// which without cgo is none.
func OffHeapBytes(int64) int64 { return 0 }
