package rangestore

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/rangekv/rangekv/kv"
)

// The first byte of an engine key says what it holds.
const (
	catchUpSpace   = 'c' // range, index: an entry's effects on the child of a placed split
	rowSpace       = 'd' // key: the newest version
	expirySpace    = 'e' // key: the revision and expiry of the newest version, if it has one
	graveSpace     = 'g' // bucket, key: a delete marker was written then
	historySpace   = 'h' // bucket, shelf, escaped key, revision: the version that this revision replaced
	pendingSpace   = 'k' // range, name: a transaction's locks or its decision
	logSpace       = 'l' // range, index: a Raft entry
	nodeSpace      = 'n' // name: a record of this node's own
	shadowSpace    = 'p' // range: a child that is being placed here
	retrySpace     = 'r' // range, client, revision: results that may be asked for again
	stateSpace     = 's' // range: its replicated state
	truncatedSpace = 't' // range: the entry before the first in its log
	voteSpace      = 'v' // range: its Raft hard state
	tombstoneSpace = 'x' // range: the highest replica ID that may never be here again
)

// The spaces whose keys begin with a range's ID, but for its hard state and
// tombstone, which may outlast its replica.
var (
	listSpaces       = []byte{catchUpSpace, pendingSpace, logSpace, retrySpace}
	singleSpaces     = []byte{shadowSpace, stateSpace, truncatedSpace}
	replicatedSpaces = []byte{catchUpSpace, pendingSpace, retrySpace, stateSpace}
)

// bounds are engine keys, from low up to but excluding high.
type bounds struct{ low, high []byte }

func wholeSpace(space byte) bounds { return bounds{[]byte{space}, []byte{space + 1}} }

// disjoint returns, in order, the fewest parts that cover the same keys. It reuses their memory.
func disjoint(parts []bounds) []bounds {
	slices.SortFunc(parts, func(a, b bounds) int { return bytes.Compare(a.low, b.low) })
	merged := parts[:0]
	for _, part := range parts {
		switch last := len(merged) - 1; {
		case bytes.Compare(part.low, part.high) >= 0:
		case last < 0 || bytes.Compare(merged[last].high, part.low) < 0:
			merged = append(merged, part)
		case bytes.Compare(merged[last].high, part.high) < 0:
			merged[last].high = part.high
		}
	}
	return merged
}

func nodeKey(name string) []byte { return append([]byte{nodeSpace}, name...) }

func rowKey(b []byte, key string) []byte { return append(append(b, rowSpace), key...) }

func rowBounds(span kv.Span) bounds { return bounds{rowKey(nil, span.Start), rowKey(nil, span.End)} }

const rangePrefixBytes = 9

func rangeKey(b []byte, space byte, id kv.RangeID) []byte {
	return binary.BigEndian.AppendUint64(append(b, space), uint64(id))
}

func rangeOf(key []byte) kv.RangeID { return kv.RangeID(binary.BigEndian.Uint64(key[1:])) }

func rangeBounds(space byte, id kv.RangeID) bounds {
	return bounds{rangeKey(nil, space, id), rangeKey(nil, space, id+1)}
}

func rangeParts(spaces []byte, id kv.RangeID) (parts []bounds) {
	for _, space := range spaces {
		parts = append(parts, rangeBounds(space, id))
	}
	return parts
}

func indexedKey(b []byte, space byte, id kv.RangeID, index uint64) []byte {
	return binary.BigEndian.AppendUint64(rangeKey(b, space, id), index)
}

func logKey(id kv.RangeID, index uint64) []byte { return indexedKey(nil, logSpace, id, index) }

func retryKey(b []byte, id kv.RangeID, client kv.ClientID, revision kv.Revision) []byte {
	b = binary.BigEndian.AppendUint64(rangeKey(b, retrySpace, id), uint64(client))
	return binary.BigEndian.AppendUint64(b, uint64(revision))
}
