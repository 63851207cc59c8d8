package route

import (
	"cmp"
	"container/heap"
	"math"
	"slices"

	"github.com/rangekv/rangekv/kv"
)

const (
	// gatherBytes is shared among the branches. None is asked for more while it has half its share.
	gatherBytes = 8 << 20
	// branchesAtOnce bounds a round.
	branchesAtOnce = 1024
)

// Gather reads a region that has a sieve, at one revision, by asking its ranges
// together and merging their rows. It is a Procedure that ends whenever it has rows to Take.
type Gather struct {
	Err error

	scan     Scan
	rangeEnd Boundaries
	fanout   int
	queue    branchQueue
	asked    []*branch
	// last is the key of the last row taken.
	last string
}

// branch is the part of the region in one range.
type branch struct {
	span kv.Span
	// rows have yet to be taken. Unless it has ended, more may follow, from a bound on.
	rows  []kv.Row
	bytes int
	from  string
	ended bool
	// barren is set if its last page had no row, as when the next is larger than its share.
	barren bool
}

func (b *branch) next() string {
	if len(b.rows) > 0 {
		return b.rows[0].Key
	}
	return b.from
}

func (b *branch) spent() bool { return b.ended && len(b.rows) == 0 }

// branchQueue is a heap, whose first branch has the scan's next row or must be asked for it.
type branchQueue struct {
	branches []*branch
	reverse  bool
}

func (q *branchQueue) Less(i, j int) bool {
	a, b := q.branches[i], q.branches[j]
	switch x, y := a.next(), b.next(); {
	case x == y: // a scan begins at its lower bound, but beneath its upper one
		return len(a.rows) > 0 == q.reverse && len(b.rows) > 0 != q.reverse
	case q.reverse && x != "" && y != "": // in either direction, an open bound comes first
		return x > y
	default:
		return x < y
	}
}

func (q *branchQueue) Len() int      { return len(q.branches) }
func (q *branchQueue) Swap(i, j int) { q.branches[i], q.branches[j] = q.branches[j], q.branches[i] }
func (q *branchQueue) Push(b any)    { q.branches = append(q.branches, b.(*branch)) }

func (q *branchQueue) Pop() any {
	q.branches = q.branches[:len(q.branches)-1]
	return nil
}

// NewGather starts a scan that has its At. Fanout is for the metrics.
func NewGather(scan Scan, rangeEnd Boundaries, fanout int) *Gather {
	g := &Gather{scan: scan, rangeEnd: rangeEnd, fanout: fanout, queue: branchQueue{reverse: scan.Reverse}}
	if scan.Reverse {
		g.fork(scan.Span, scan.Sieve.High)
	} else {
		g.fork(scan.Span, scan.Sieve.Low)
	}
	return g
}

func (g *Gather) fork(span kv.Span, from string) {
	for _, part := range g.rangeEnd.Cut(span) {
		g.queue.Push(&branch{span: part, from: from})
	}
}

// Done reports whether every row has been taken.
func (g *Gather) Done() bool { return g.queue.Len() == 0 }

func (g *Gather) ready() bool { return !g.Done() && len(g.queue.branches[0].rows) > 0 }

// Next implements Procedure.
func (g *Gather) Next() (round []kv.Request) {
	if g.Err != nil || g.Done() || g.ready() {
		return nil
	}
	share := gatherBytes / g.queue.Len()
	g.asked = append(g.asked[:0], g.queue.branches[0])
	for _, b := range g.queue.branches[1:] {
		low := len(b.rows) == 0 || b.bytes < share/2 && (g.scan.Limit == 0 || int64(len(b.rows)) < g.scan.Limit/int64(g.queue.Len()))
		if low && !b.ended && !b.barren && len(g.asked) < branchesAtOnce {
			g.asked = append(g.asked, b)
		}
	}
	for i, b := range g.asked {
		scan, sieve := g.scan, *g.scan.Sieve
		if scan.Span, scan.Sieve = b.span, &sieve; scan.Reverse {
			sieve.High = b.from
		} else {
			sieve.Low = b.from
		}
		// Twice a fair share makes it likely that one round will do.
		scan.Limit = min(scan.Limit, 2*min(scan.Limit, math.MaxInt32)/int64(len(g.asked))+2)
		request := scan.Request()
		*request.Branch, g.fanout = kv.Branch{PageBytes: int64(share), Optional: i > 0, Fanout: int64(g.fanout), Schema: scan.Schema}, 0
		round = append(round, request)
	}
	return round
}

// Accept implements Procedure.
func (g *Gather) Accept(replies []kv.Reply) {
	for i, b := range g.asked {
		switch reply := &replies[i]; {
		case reply.Code == kv.Straddles && b.span.Start < reply.Resume && reply.Resume < b.span.End:
			g.fork(kv.Span{Start: b.span.Start, End: reply.Resume}, b.from)
			g.fork(kv.Span{Start: reply.Resume, End: b.span.End}, b.from)
			b.ended = true
		case reply.Code != kv.OK:
			g.Err = cmp.Or(g.Err, reply.Err())
		default:
			for row := range kv.Rows(reply.Value).All() {
				b.rows, b.bytes = append(b.rows, row), b.bytes+len(row.Key)+len(row.Value)
			}
			b.from, b.ended, b.barren = reply.Resume, reply.Resume == "", len(reply.Value) == 0
		}
	}
	g.queue.branches = slices.DeleteFunc(g.queue.branches, (*branch).spent)
	heap.Init(&g.queue)
}

// Take returns the next rows, and the most stripes that any has.
func (g *Gather) Take() (page kv.Rows, stripes uint8) {
	for g.ready() {
		b := g.queue.branches[0]
		row := b.rows[0]
		b.rows[0] = kv.Row{} // so that its page can be freed
		if b.rows, b.bytes = b.rows[1:], b.bytes-len(row.Key)-len(row.Value); b.spent() {
			heap.Pop(&g.queue)
		} else {
			heap.Fix(&g.queue, 0)
		}
		if row.Key == g.last {
			continue // it is folded, and several partitions have it
		}
		if page, stripes, g.last = page.Add(row), max(stripes, row.Stripes), row.Key; g.scan.Limit == 1 {
			g.queue.branches = nil
		}
		g.scan.Limit = max(g.scan.Limit-1, 0)
	}
	return page, stripes
}
