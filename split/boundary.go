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

// LeftBytes returns how much of a range that is too large its left part should
// keep. That is half, unless its keys are rising: nothing more will be written
// to the left then, so it is left nearly full and the split is at the tail.
func LeftBytes(usage kv.Usage, rising bool, settings *kv.Settings) int64 {
	if rising {
		return max(usage.Bytes/2, min(usage.Bytes, settings.RangeMaxBytes)/10*9)
	}
	return usage.Bytes / 2
}

// After returns the key that has nearest to the given bytes before it, given each
// live key of a range and its bytes, in order. There is a key on each side of
// it. With fewer than two keys it returns "".
func After(keys iter.Seq2[[]byte, int64], bytes int64) string {
	var before int64
	var boundary []byte
	for key, size := range keys {
		if before > 0 {
			boundary = append(boundary[:0], key...)
			if before+size/2 >= bytes {
				break
			}
		}
		before += size
	}
	return string(boundary)
}
