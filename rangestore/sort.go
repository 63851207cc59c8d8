package rangestore

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"
)

// sortRows returns rows in the order of their keys. It compares copies of the first
// bytes in which keys differ, since following pointers to the keys mostly misses the cache.
func sortRows(rows []*row) []*row {
	if len(rows) == 0 {
		return nil
	}
	common := rows[0].key
	for r := range prefetched(rows, touchRow, touchKey) {
		for !strings.HasPrefix(r.key, common) {
			common = common[:len(common)-1]
		}
	}
	type abbreviated struct {
		high, low uint64
		*row
	}
	order := make([]abbreviated, len(rows))
	for i, r := range rows {
		var start [16]byte
		copy(start[:], r.key[len(common):])
		order[i] = abbreviated{binary.BigEndian.Uint64(start[:]), binary.BigEndian.Uint64(start[8:]), r}
	}
	slices.SortFunc(order, func(a, b abbreviated) int {
		switch {
		case a.high != b.high:
			return cmp.Compare(a.high, b.high)
		case a.low != b.low:
			return cmp.Compare(a.low, b.low)
		}
		return strings.Compare(a.key, b.key)
	})
	sorted := make([]*row, len(rows))
	for i := range order {
		sorted[i] = order[i].row
	}
	return sorted
}
