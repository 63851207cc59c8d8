package route

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rangekv/rangekv/kv"
)

const (
	// gatherBytes bounds a round's pages, and again the rows that wait for a slower branch.
	gatherBytes = 8 << 20
	// branchesAtOnce bounds a round.
	branchesAtOnce = 1024
	rowOverhead    = 64
)

// Gather reads a region that has a sieve, at one revision, by asking its ranges
// together and merging their rows. It is a Procedure that ends whenever it has rows to Take.
type Gather struct {
	Err error

	scan     Scan
	rangeEnd Boundaries
	fanout   int
	// branches have yet to end. The first are those asked in this round.
	branches []branch
	// rows are in order. The first ready of them come before all that is yet to be read.
	rows  []kv.Row
	ready int
	// last is the key of the last row taken.
	last string
}

// branch is the part of the region in one range, and the bound from which it has yet to be read.
type branch struct {
	span kv.Span
	from string
}

// NewGather starts a scan that has its At. Fanout is for the metrics.
func NewGather(scan Scan, rangeEnd Boundaries, fanout int) *Gather {
	g := &Gather{scan: scan, rangeEnd: rangeEnd, fanout: fanout}
	if scan.Reverse {
		g.fork(scan.Span, scan.Sieve.High)
	} else {
		g.fork(scan.Span, scan.Sieve.Low)
	}
	return g
}

func (g *Gather) fork(span kv.Span, from string) {
	for _, part := range g.rangeEnd.Cut(span) {
		g.branches = append(g.branches, branch{span: part, from: from})
	}
}

// order compares keys in the direction of the scan. In either, an open bound comes first.
func (g *Gather) order(a, b string) int {
	if g.scan.Reverse && a != "" && b != "" {
		a, b = b, a
	}
	return strings.Compare(a, b)
}

// awaits reports whether a branch may yet give a row at or before a key.
func (g *Gather) awaits(b branch, key string) bool {
	return g.order(b.from, key) < 0 || b.from == key && !g.scan.Reverse
}

// Done reports whether every row has been taken.
func (g *Gather) Done() bool { return len(g.branches)+len(g.rows) == 0 }

// Next implements Procedure.
func (g *Gather) Next() (round []kv.Request) {
	if g.Err != nil || g.ready > 0 {
		return nil
	}
	asked := g.branches[:min(g.behind(), branchesAtOnce)]
	for i, b := range asked {
		scan, sieve := g.scan, *g.scan.Sieve
		if scan.Span, scan.Sieve = b.span, &sieve; scan.Reverse {
			sieve.High = b.from
		} else {
			sieve.Low = b.from
		}
		// Twice a fair share makes it likely that one round will do.
		scan.Limit = min(scan.Limit, 2*scan.Limit/int64(len(asked))+2)
		request := scan.Request()
		if request.Branch.Fanout, g.fanout = int64(g.fanout), 0; i > 0 {
			request.Branch.PageBytes = int64(gatherBytes / len(asked))
		}
		round = append(round, request)
	}
	return round
}

// behind counts the branches that are worth asking now. They are sorted.
func (g *Gather) behind() int {
	bytes, horizon := 0, len(g.rows)/2
	for i := range g.rows {
		bytes += rowOverhead + len(g.rows[i].Key) + len(g.rows[i].Value)
	}
	if g.scan.Limit > 0 && g.scan.Limit <= int64(len(g.rows)) {
		horizon = int(g.scan.Limit) - 1
	}
	n := len(g.branches)
	if len(g.rows) > 0 {
		n = slices.IndexFunc(g.branches, func(b branch) bool { return bytes > gatherBytes || !g.awaits(b, g.rows[horizon].Key) })
	}
	if n < 0 {
		return len(g.branches)
	}
	return min(max(n, 1), len(g.branches))
}

// Accept implements Procedure.
func (g *Gather) Accept(replies []kv.Reply) {
	asked := g.branches[:len(replies)]
	g.branches = slices.Clone(g.branches[len(replies):])
	for i, b := range asked {
		switch reply := &replies[i]; {
		case reply.Code == kv.Straddles && b.span.Start < reply.Resume && reply.Resume < b.span.End:
			g.fork(kv.Span{Start: b.span.Start, End: reply.Resume}, b.from)
			g.fork(kv.Span{Start: reply.Resume, End: b.span.End}, b.from)
		case reply.Code != kv.OK:
			g.Err = cmp.Or(g.Err, reply.Err())
		default:
			if g.rows = slices.AppendSeq(g.rows, kv.Rows(reply.Value).All()); reply.Resume != "" {
				g.branches = append(g.branches, branch{span: b.span, from: reply.Resume})
			}
		}
	}
	slices.SortStableFunc(g.branches, func(a, b branch) int { return g.order(a.from, b.from) })
	slices.SortFunc(g.rows, func(a, b kv.Row) int { return g.order(a.Key, b.Key) })
	for g.ready < len(g.rows) && (len(g.branches) == 0 || !g.awaits(g.branches[0], g.rows[g.ready].Key)) {
		g.ready++
	}
}

// Take returns the next rows, and the most stripes that any has.
func (g *Gather) Take() (page kv.Rows, stripes uint8) {
	ready, bytes := g.rows[:g.ready], 0
	if g.rows, g.ready = g.rows[g.ready:], 0; g.scan.Limit > 0 && g.scan.Delimiter == "" {
		ready = ready[:min(int64(len(ready)), g.scan.Limit)]
	}
	for i := range ready {
		bytes += len(ready[i].Key) + len(ready[i].Value) + 16
	}
	page = make(kv.Rows, 0, bytes)
	for _, row := range ready {
		if row.Key == g.last {
			continue // it is folded, and several partitions have it
		}
		if page, stripes, g.last = page.Add(row), max(stripes, row.Stripes), row.Key; g.scan.Limit == 1 {
			g.rows, g.branches = nil, nil
			break
		}
		g.scan.Limit = max(g.scan.Limit-1, 0)
	}
	clear(ready)
	return page, stripes
}
