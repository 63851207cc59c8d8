package split

import (
	"iter"

	"github.com/rangekv/rangekv/kv"
)

// TooLarge reports whether a range should split by size. Only live keys count,
// so one key's versions never make a range too large, and a range with a
// single key is left alone however large that is.
func TooLarge(usage kv.Usage, settings *kv.Settings) bool {
	return usage.Bytes > settings.RangeMaxBytes && usage.Keys > 1
}

// Middle returns the key that divides total bytes most evenly, given each live
// key of a range and its bytes, in order. There is a key on each side of it.
// With fewer than two keys it returns "".
func Middle(keys iter.Seq2[[]byte, int64], total int64) string {
	var before int64
	var middle []byte
	for key, size := range keys {
		if before > 0 {
			middle = append(middle[:0], key...)
			if before+size/2 >= total/2 {
				break
			}
		}
		before += size
	}
	return string(middle)
}
