package loader

import "github.com/rangekv/rangekv/kv"

const (
	// minShare is the least data that is worth a range of its own.
	minShare = 4 << 20
	// maxCuts bounds the boundaries that are chosen at once, and those that wait to be made.
	maxCuts = 64
	// rowsPerCut is how large a sample it takes to place a boundary ahead of the data.
	rowsPerCut = 32
)

// cutter chooses boundaries while a load goes on, so that every node can lead a
// share of the data and no range grows too large. It sees each key only in passing.
type cutter struct {
	nodes, maxShare int64
	// expected is what the load said that it has, and seen what it has shown.
	expected, seen int64
	// sampled is set once boundaries have been chosen for all that is expected.
	sampled bool
	// ranges are those that the load has written to, by their ends.
	ranges map[string]filling
}

type filling struct {
	bytes int64
	// median is the middle key of those that the range was last sent.
	median string
}

// newCutter returns nil, which cuts nowhere, for a keyspace that hashing spreads already.
func newCutter(catalog *kv.Catalog, keyspace *kv.Keyspace, expected int64) *cutter {
	if keyspace.Scheme != kv.RangeScheme {
		return nil
	}
	return &cutter{
		nodes: int64(max(len(catalog.Members()), 1)), maxShare: max(catalog.Settings.RangeMaxBytes/2, 1),
		expected: expected, ranges: map[string]filling{},
	}
}

// note takes the part of a chunk, perhaps the whole, that is for the range with an end. It returns where to split that.
func (c *cutter) note(end string, part []entry, whole bool) (cuts []string) {
	if c == nil {
		return nil
	}
	n, bytes, old := len(part), int64(bytesOf(part)), c.ranges[end]
	c.seen += bytes
	total := max(c.expected, c.seen)
	share := min(max(total/c.nodes, minShare), c.maxShare)
	// Keys that fall where the last ones did come in no order, and so are a sample of those to come.
	scattered := part[n/4].key < old.median && old.median < part[n*3/4].key
	now, pieces := filling{bytes: old.bytes + bytes, median: part[n/2].key}, 1
	switch {
	case scattered && whole && !c.sampled && total >= 2*share && n >= 2*rowsPerCut:
		c.sampled, pieces = true, min(int(total/share), n/rowsPerCut, maxCuts)
	case scattered && now.bytes >= share+share/2:
		pieces = 2
	case !scattered && now.bytes >= share && n > 1:
		// Keys that come in order go on in a range that is empty.
		cuts, now.bytes = []string{part[n-1].key}, 0
	}
	now.bytes /= int64(pieces)
	for i := 1; i < pieces; i++ {
		key := part[n*i/pieces].key
		cuts, c.ranges[key] = append(cuts, key), now
	}
	c.ranges[end] = now
	return cuts
}

// offer queues the cuts that there is room for.
func offer(queue chan<- string, cuts []string) {
	for _, key := range cuts {
		select {
		case queue <- key:
		default:
		}
	}
}

// split asks for each cut. An order with a reason makes a boundary as the rebalancer's
// do, which can merge away. A load needs none of them, since ranges also split by
// size, so if it may not split it goes on without.
func split(c cluster, cuts <-chan string) {
	order := kv.JSON(kv.Order{Reason: "a bulk load is filling it"})
	for key := range cuts {
		switch c.Do(kv.Request{Op: kv.OpSplit, Key: key, Value: order}).Code {
		case kv.OK, kv.Unavailable, kv.Overloaded, kv.UnknownOutcome:
		default:
			return
		}
	}
}
